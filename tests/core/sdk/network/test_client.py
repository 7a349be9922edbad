import asyncio
import gzip
import itertools
import ssl
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest
import trustme

from melian.sdk.network.addresses import is_own_network
from melian.sdk.network.client import TooLarge, client_options, is_untrusted, open_client, read_body, retry_after
from tests.plugins.browser.site import Answer, Site

GZIP = {"Content-Encoding": "gzip"}


def get(url, most_bytes=100):
    async def run():
        async with await open_client(url) as client, client.stream("GET", url) as response:
            return await read_body(response, most_bytes)

    return asyncio.run(run())


def serving(authority):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    return Site({"/": "Hello"}, tls)


def test_no_proxy_stands_before_the_owners_own_network(monkeypatch):
    with Site({"/": "Hello"}) as site, Site() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url(""))
        monkeypatch.setenv("no_proxy", "")
        assert get(site.url("/")) == b"Hello"
    assert not proxy.connections


def test_a_proxy_is_honoured_for_any_other_host():
    assert client_options("http://example.com/")["trust_env"]
    assert client_options("http://nas.local/", "http://example.com/")["trust_env"]


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "[::1]", "192.168.1.20", "nas", "nas.local", "box.tail.ts.net"])
def test_the_owners_own_network(host):
    assert is_own_network(f"https://{host}/v1")


@pytest.mark.parametrize("host", ["example.com", "local.example.com", "93.184.215.14", "[broken"])
def test_other_hosts(host):
    assert not is_own_network(f"https://{host}/v1")


def test_only_a_trusted_certificate_passes(trusted):
    with serving(trusted) as site:
        assert get(site.url("/")) == b"Hello"
    with serving(trustme.CA()) as site, pytest.raises(httpx.ConnectError) as failure:
        get(site.url("/"))
    assert is_untrusted(failure.value) and not is_untrusted(httpx.ConnectError("refused"))


@pytest.mark.parametrize("answer", [Answer(b"a" * 100), Answer(gzip.compress(b"a" * 100), headers=GZIP)])
def test_a_body_may_fill_its_limit_and_not_pass_it(answer):
    with Site({"/": answer}) as site:
        assert get(site.url("/"), 100) == b"a" * 100
        with pytest.raises(TooLarge):
            get(site.url("/"), 99)


def test_what_follows_a_packed_body_is_not_read():
    endless = itertools.chain([gzip.compress(b"Hello")], itertools.repeat(b"x" * 1_000))
    with Site({"/": Answer(endless, headers=GZIP)}) as site:
        assert get(site.url("/")) == b"Hello"


@pytest.mark.parametrize("packing", ["gzip", "br"])
def test_a_body_that_cannot_be_unpacked_is_an_http_error(packing):
    with Site({"/": Answer(b"Hello", headers={"Content-Encoding": packing})}) as site, pytest.raises(httpx.HTTPError):
        get(site.url("/"))


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("120", 120), ("1.5", 1.5), ("-3", 0), ("9" * 30, 86_400), ("nan", None), ("soon", None), ("", None)],
)
def test_retry_after_as_a_number(value, seconds):
    assert retry_after(httpx.Headers({"Retry-After": value})) == seconds


def test_retry_after_as_a_date():
    then = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after({"retry-after": then}) == pytest.approx(3_600, abs=60)
