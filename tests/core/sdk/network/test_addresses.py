"""The deciding functions. Nothing here connects to anything but the tests' own servers."""

import asyncio
import ssl
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from melian.sdk import ToolError
from melian.sdk.fetching import fetch
from melian.sdk.network import addresses
from melian.sdk.network.addresses import AddressRule, Hosts, destination, is_listed, is_public, not_echoed, web_url
from tests.plugins.browser.site import Site

PRIVATE = """127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1
100.64.0.1 198.18.0.1 192.0.0.8 224.0.0.1 240.0.0.1 255.255.255.255 127.0.0.1. [::] [::1] [fe80::1] [fd00::1] [fec0::1]
[ff02::1] [::ffff:10.0.0.1] [::ffff:7f00:1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [2001::1]
\uff11\uff12\uff17\u30020\u30020\u30021"""


def decide(url, allowed=()):
    return asyncio.run(AddressRule(allowed, "allow_hosts").resolve(*destination(web_url(url))))


@pytest.fixture
def answers(monkeypatch):
    """What each look-up finds, in turn."""
    queue = []

    async def look_up(host):
        return queue.pop(0)

    monkeypatch.setattr(addresses, "look_up", look_up)
    return queue


@pytest.mark.parametrize("host", PRIVATE.split())
def test_private_addresses_are_refused_however_spelt(host):
    with pytest.raises(ToolError, match="private or local"):
        decide(f"http://{host}/")


@pytest.mark.parametrize(
    "address", ["93.184.215.14", "172.32.0.1", "100.128.0.1", "2606:2800::1", "64:ff9b::5db8:d70e"]
)
def test_public_addresses_pass(address):
    assert is_public(ip_address(address))


def test_one_private_answer_refuses_a_name_even_if_that_address_is_allowed(answers):
    answers += [["93.184.215.14", "10.0.0.1"], ["10.0.0.1"], ["10.0.0.1"]]
    for allowed in ([], ["10.0.0.1"]):
        with pytest.raises(ToolError, match="private or local"):
            decide("stranger.test", allowed)
    assert decide("NAS.test.", ["nas.test"]) == ["10.0.0.1"]


def test_a_fetch_looks_up_once_and_checks_the_certificate_against_the_name(answers, trusted):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trusted.issue_cert("shop.test").configure_cert(tls)
    rule = AddressRule(["shop.test", "other.test"], "allow_hosts")
    answers += [["127.0.0.1"], ["127.0.0.1"]]
    with Site({"/": "Hello"}, tls) as site:
        assert asyncio.run(fetch(f"shop.test:{site.port}", rule, seconds=30, most_bytes=100)).body == b"Hello"
        with pytest.raises(ToolError, match="certificate"):
            asyncio.run(fetch(f"other.test:{site.port}", rule, seconds=30, most_bytes=100))
    assert [visit.headers["host"] for visit in site.visits] == [f"shop.test:{site.port}"] and not answers


def test_allowed_hosts_are_taken_as_people_write_them():
    read = TypeAdapter(Hosts).validate_python
    hosts = read(
        [" NAS.local ", "HTTP://Printer.lan:631/jobs?x", "10.0.0.2:80", "::1", "[fd00::2]:81", "", "bücher.lan"]
    )
    assert hosts == ["nas.local", "printer.lan:631", "10.0.0.2:80", "[::1]", "[fd00::2]:81", "xn--bcher-kva.lan"]
    assert read("a.lan, b.lan") == ["a.lan", "b.lan"]
    assert is_listed("nas.local", 5000, hosts) and is_listed(*destination("http://10.0.0.2"), hosts)
    assert not is_listed("printer.lan", 80, hosts) and not is_listed("evil.nas.local", 80, hosts)
    with pytest.raises(ValidationError, match="is not a host"):
        read(["*"])


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/hosts",
        "javascript:alert(1)",
        "ftp://a.test",
        "",
        "http://",
        "a b",
        "http://a.test:99999",
        "http://a@b",
    ],
)
def test_what_is_no_web_address_is_refused(url):
    with pytest.raises(ToolError):
        web_url(url)


def test_with_no_scheme_it_is_https_but_for_a_port_at_home():
    for typed in ("a.test/x", "a.test:8080/", "nas.local/", "nas.local:8443/"):
        assert web_url(typed) == f"https://{typed}"
    for typed in ("nas.local:8123/x", "192.168.1.20:8123/", "localhost:3000/"):
        assert web_url(typed) == f"http://{typed}"


@given(st.sampled_from(["", "http://", "https://a"]), st.text() | st.text("a1.:/\\@[]#%? \t"))
def test_a_url_is_refused_or_has_one_plain_host(start, rest):
    try:
        url = web_url(start + rest)
    except ToolError:
        return
    assert destination(web_url(url)) == destination(url) and not set(url.split("/")[2]) & set("\\@ #?")


def test_echoes_are_not_links():
    links = ["https://a.test/", "https://a.test/x#top", "https://www.b.test/k%C3%A9y", "https://a.test/y", "mailto:a@b"]
    assert not_echoed(links, ["a.test/x", "site:b.test/kéy news"]) == ["https://a.test/", "https://a.test/y"]
