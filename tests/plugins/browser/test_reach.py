"""The address rule in real Chromium, against loopback servers of the tests' own."""

import socket

import pytest

from tests.plugins.browser.site import Answer, redirect, ref
from tests.support.harness import eventually


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_directly_and_by_redirect(owner, site, private, host):
    url = f"http://{host}:{private.port}/"
    for opened in (url, site.page(redirect(url))):
        result = owner.call("browser_open", url=opened)
        assert not result["ok"] and f':{private.port}" to plugins.browser.allow_hosts' in result["result"]
    assert private.connections == 0


def test_nothing_in_a_page_reaches_a_private_address(owner, site, private, visit):
    url = private.url("/")
    calls = f"""fetch('{url}').catch(() => fetch('/failed'))
        new WebSocket('ws://{private.host}').onerror = () => fetch('/failed')"""
    site.pages["/reach.js"] = Answer(calls, kind="text/javascript")
    page = visit(f"""<link rel=preconnect href={url}><link rel=prefetch href={url}><link rel=stylesheet href={url}>
        <img src={url}><img src={site.page(redirect(url))}><iframe src={url}></iframe><script src={url}></script>
        <script type=speculationrules>{{"prefetch": [{{"urls": ["{url}"]}}]}}</script>
        <script>{calls}; new Worker('/reach.js'); new SharedWorker('/reach.js')</script>
        <button onclick="window.open('{url}')">Pop</button>""")
    assert "private or local address" in page
    eventually(lambda: site.paths.count("/failed") >= 6)
    assert "private or local address" in owner.call("browser_click", ref=ref(page, "Pop"))["result"]
    assert private.connections == 0


def test_secure_websockets_webrtc_and_webtransport_get_nowhere(site, partner, visit):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        target = f"127.0.0.1:{udp.getsockname()[1]}"
        visit(f"<img src={partner.url('/known')}>")
        before = partner.connections
        page = visit(f"""<iframe></iframe><script>const failed = () => fetch('/failed')
            new WebSocket('wss://{partner.host}').onerror = failed
            new WebTransport('https://{target}').ready.catch(failed)
            document.write('WebRTC is ' + typeof RTCPeerConnection + ', ' + typeof frames[0].RTCPeerConnection)
            </script>""")
        eventually(lambda: site.paths.count("/failed") == 2)
        assert "WebRTC is undefined, undefined" in page and partner.connections == before
        with pytest.raises(BlockingIOError):
            udp.recv(1)


def test_files_cannot_be_opened_directly_or_by_redirect(owner, site, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("the secret word")
    assert "Only http and https" in owner.call("browser_open", url=secret.as_uri())["result"]
    redirected = owner.call("browser_open", url=site.page(redirect(secret.as_uri())))
    assert not redirected["ok"] and "secret word" not in redirected["result"]
    framed = owner.call("browser_open", url=site.page(f"<iframe src={secret.as_uri()}></iframe>"))
    assert framed["ok"] and "secret word" not in framed["result"]
