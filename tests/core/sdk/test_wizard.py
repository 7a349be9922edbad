"""What a wizard takes for a host or an address."""

import pytest

from melian.sdk import MelianError
from melian.sdk.wizard import typed_host, typed_url


@pytest.mark.parametrize(
    ("typed", "host"),
    [("IMAP.Example.com.", "imap.example.com"), ("nas", "nas"), ("[::1]", "::1"), ("bücher.de", "xn--bcher-kva.de")],
)
def test_a_host_is_read(typed, host):
    assert typed_host(typed) == host


@pytest.mark.parametrize(
    "typed",
    ["", "???", "-", "_", "mail-.example.com", "a b", "993", "10.11.99", "256.1.1.1", "a..b", "me@a.com", "a.com:993"],
)
def test_nonsense_is_no_host(typed):
    with pytest.raises(MelianError, match="such as"):
        typed_host(typed)


@pytest.mark.parametrize("typed", ["a.com", "http://", "ftp://a.com", "http://a b", "http://a:x", "http://a:99999"])
def test_nonsense_is_no_address(typed):
    with pytest.raises(MelianError, match="https://"):
        typed_url(typed)
