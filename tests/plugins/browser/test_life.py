"""Starting, stopping, crashing and hanging. Each test has a daemon of its own."""

import base64
import hashlib
import os
import signal
import ssl
import subprocess
from pathlib import Path

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from melian.sdk.testing import Call
from melian_browser.chromium import find
from melian_browser.settings import Settings
from tests.plugins.browser.site import Answer, Site, on
from tests.support.harness import eventually

BUY = "<form method=post action=/buy><button>Buy</button></form>"


def processes():
    listing = subprocess.run(["ps", "-axww", "-o", "pid=,ppid=,stat=,args="], capture_output=True, text=True).stdout
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(parent), args) for pid, parent, state, args in rows if not state.startswith("Z")}


def family(ancestor):
    everyone, found = processes(), {}
    parents = {ancestor}
    while parents:
        children = {pid: args for pid, (parent, args) in everyone.items() if parent in parents}
        found, parents = found | children, set(children)
    return {pid: args for pid, args in found.items() if "chrom" in args or "playwright" in args}


@pytest.fixture
def shop():
    with Site({"/": BUY}) as site:
        yield site


@pytest.fixture
def mine():
    """The browser processes that this test's daemon has started."""
    before = family(os.getpid())
    return lambda: {pid: args for pid, args in family(os.getpid()).items() if pid not in before}


@pytest.fixture
def melian(unstarted, shop):
    unstarted.configure(plugins={"browser": {"allow_hosts": [shop.url("/any/page").upper()]}})
    return unstarted.start()


def gone(started):
    assert started
    eventually(lambda: not started.keys() & processes().keys(), "the browser's processes to end")


def hold_a_form(melian, model, shop):
    model.say(Call("browser_open", {"url": shop.url()}), on("Buy"))
    question = melian.ask(f"yes {melian.ask(f'Buy it at {shop.url()}').approval['id']}").approval
    assert "POST" in question["preview"]
    return question["id"]


def test_it_starts_on_demand_with_a_clean_environment_and_closes_when_idle(melian, model, shop, mine, monkeypatch):
    monkeypatch.setenv("OWNERS_KEY", "sk-secret")
    assert "No page is open" in melian.call("browser_snapshot")["result"] and not mine()
    code = hold_a_form(melian, model, shop)
    started = mine()
    helper = next(pid for pid, args in started.items() if "--remote-debugging-pipe" in args and "--type" not in args)
    environment = Path(f"/proc/{helper}/environ").read_bytes()
    assert b"melian-browser-" in environment and b"sk-secret" not in environment
    scratch = next(entry for entry in environment.decode().split("\0") if entry.startswith("TMPDIR="))[7:]
    melian.clock.advance(minutes=11)
    gone(started)
    eventually(lambda: not Path(scratch).exists(), "the scratch folder to go")
    assert "Nothing was sent" in melian.ask(f"yes {code}").results[0]["result"]
    assert shop.changes == []


@pytest.mark.parametrize("victim", ["playwright/driver", "--remote-debugging-pipe"], ids=["driver", "chromium"])
def test_a_crash_lets_nothing_held_go_and_the_next_open_works(melian, model, shop, mine, victim):
    hold_a_form(melian, model, shop)
    started = mine()
    os.kill(next(pid for pid, args in started.items() if victim in args and "--type" not in args), signal.SIGKILL)
    gone({pid: args for pid, args in started.items() if "playwright/driver" not in args})
    assert "browser_open" in melian.call("browser_snapshot")["result"]
    assert "Buy" in melian.call("browser_open", url=shop.url())["result"]
    started |= mine()
    assert melian.call("browser_close")["result"] == "Closed the browser."
    gone(started)
    assert shop.changes == []


def test_conversations_do_not_share_a_tab_and_a_stop_ends_them_all(melian, model, shop, mine):
    for name in ("one", "two"):
        model.say(Call("browser_open", {"url": shop.page(f"<h1>{name}</h1>")}), "Open.")
        melian.ask("Open the browser", conversation=name)
    model.say(Call("browser_snapshot"), "Seen.")
    assert "# one" in melian.ask("Look again", conversation="one").results[0]["result"]
    started = mine()
    melian.stop()
    gone(started)


def test_a_killed_daemon_leaves_no_browser_or_folder_and_sends_nothing(spawned, model, shop, monkeypatch):
    (temporary := spawned.home.root.with_name("t")).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    spawned.configure(plugins={"browser": {"allow_hosts": shop.host}})
    hold_a_form(spawned.start(), model, shop)
    started = family(spawned.process.pid)
    assert any(temporary.glob("melian-browser-*"))
    spawned.kill()
    gone(started)
    eventually(lambda: not [*temporary.glob("melian-*"), *temporary.glob("playwright*")], "the folders to go")
    assert shop.changes == []


def test_pages_that_never_finish_or_hang_are_cut_off(melian, shop, mine):
    melian.configure(plugins={"browser": {"page_seconds": 5}})
    partial = melian.call("browser_open", url=shop.page(shop.stalling(b"<h1>So far</h1>" + b" " * 2_000)))
    assert partial["ok"] and "# So far" in partial["result"] and "had not finished" in partial["result"]
    silent = melian.call("browser_open", url=shop.page(lambda visit: shop.closing.wait() and ""))
    assert not silent["ok"] and "had not finished" in silent["result"]
    started = mine()
    hung = melian.call("browser_open", url=shop.page("<h1>Hi</h1><script>for (;;) {}</script>"))
    assert not hung["ok"] and "stopped responding" in hung["result"]
    gone(started)


def test_a_missing_or_wrong_program_says_what_to_do(melian, shop, mine):
    melian.configure(plugins={"browser": {"chromium": "/nowhere/chromium"}})
    assert "apt install chromium" in melian.call("browser_open", url=shop.url())["result"]
    melian.configure(plugins={"browser": {"chromium": "false"}})
    assert "did not start" in melian.call("browser_open", url=shop.url())["result"]
    eventually(lambda: not mine())


def test_over_https_a_form_is_held_and_reports_never_leave(melian, model, tmp_path):
    certificate, tls = trustme.CA().issue_cert("127.0.0.1"), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(tls)
    key = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    switches = f"--ignore-certificate-errors-spki-list={base64.b64encode(digest).decode()} --short-reporting-delay"
    trusting = tmp_path / "chromium"
    trusting.write_text(f'#!/bin/sh\nexec "{find(Settings())}" {switches} "$@"\n')
    trusting.chmod(0o700)
    with Site(tls=tls) as shop:
        reporting = {
            "Reporting-Endpoints": f'all="{shop.url("/report")}"',
            "Content-Security-Policy": "img-src 'none'; report-to all",
        }
        shop.pages["/"] = Answer(f"<img src=/a.png>{BUY}", headers=reporting)
        melian.configure(plugins={"browser": {"allow_hosts": [shop.host], "chromium": str(trusting)}})
        code = hold_a_form(melian, model, shop)
        assert shop.changes == []
        assert melian.ask(f"yes {code}").results[0]["receipt"].startswith('Clicked button "Buy"')
        assert shop.changes == [("POST", "/buy", "")]
