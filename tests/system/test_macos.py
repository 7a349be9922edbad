"""What differs on a Mac, and where a library has no build. macOS's own part is faked."""

import errno
import socket
import ssl
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import truststore

from melian.sdk.host import macos
from melian.sdk.network import client
from melian.sdk.sandbox import xcode
from tests.plugins.email.servers import mail, mail_provider
from tests.plugins.imessage.mac import Mac
from tests.plugins.lights.conftest import cloud, network
from tests.plugins.lights.owner import register, started
from tests.plugins.shell.test_commands import program, sh

__all__ = ["cloud", "mail", "mail_provider", "network"]


def checked(melian, part):
    return "\n".join(f"{row['text']} {row['cure']}" for row in melian.data("checks") if row["part"] == part)


@pytest.fixture
def as_a_service(monkeypatch):
    monkeypatch.setenv("XPC_SERVICE_NAME", "local.melian")


def test_automation_and_full_disk_access_name_the_services_program(as_a_service, unstarted, tmp_path):
    with Mac(tmp_path, unstarted) as mac:
        melian, python = unstarted.start(), Path(sys.executable).resolve()
        assert "Controlling Messages works" in checked(melian, "imessage")
        mac.behave(fault="not permitted")
        assert f"Automation, turn on Messages under {python}." in checked(melian, "imessage")
        assert not (mac.folder / "sent.jsonl").exists()
        with socket.socket(socket.AF_UNIX) as withheld:  # SQLite says the same of it as of a file that macOS withholds
            withheld.bind(path := str(melian.home.root / "withheld"))
        melian.configure(plugins={"imessage": {"database": path}})
        assert f"Full Disk Access, turn on {python}." in checked(melian, "imessage")
        melian.stop()


def test_a_withheld_local_network_is_not_taken_for_a_wall_switch(as_a_service, unstarted, network, cloud, monkeypatch):
    unstarted.configure(plugins={"wiz": network.settings | {"timeout_seconds": 2}, "govee": cloud.settings})
    register(melian := started(unstarted), network.add(), "Pendant", "Hall")

    def refuse(*_):
        raise OSError(errno.EHOSTUNREACH, "No route to host")

    monkeypatch.setattr(socket.socket, "sendto", refuse)
    assert f"Local Network, turn on {Path(sys.executable).resolve()}" in checked(melian, "wiz")


def test_the_responsible_program_is_named_by_its_app(monkeypatch):
    def path_of(pid, buffer, size):
        buffer.value = b"/Applications/Code.app/Contents/Frameworks/Helper.app/Contents/MacOS/Helper"
        return len(buffer.value)

    system = SimpleNamespace(responsibility_get_pid_responsible_for_pid=lambda pid: 7, proc_pidpath=path_of)
    monkeypatch.setattr(macos.ctypes, "CDLL", lambda name: system)
    assert macos.grantee() == "/Applications/Code.app"


def test_the_sandbox_shows_the_chosen_xcode_and_its_licence(melian, tmp_path, monkeypatch):
    (tools := tmp_path / "Xcode-beta.app/Contents/Developer/usr/bin").mkdir(parents=True)
    (licence := tmp_path / "Xcode.plist").write_text("accepted ")
    (framework := tmp_path / "Xcode-beta.app/Contents/framework").write_text("loaded")
    program(tools / "git", f'#!/bin/sh\ncat {licence} {framework} && touch "$xcrun_db"')
    (link := tmp_path / "developer_dir").symlink_to(tools.parents[1])
    monkeypatch.setattr(xcode, "_CHOICES", [str(link)])
    monkeypatch.setattr(xcode, "_LICENCE", str(licence))
    source = (Path(__file__).parents[1] / "plugins/shell/sandbox_exec.py").read_text()
    stand_in = program(tmp_path / "sandbox-exec", f"#!{sys.executable}\n{source}")
    melian.configure(plugins={"shell": {"sandbox": stand_in}})
    assert sh(melian, "git") == "Exit status 0.\naccepted loaded"


@pytest.fixture
def no_roots(monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", lambda self: None)


@pytest.mark.parametrize("system", ["linux", "darwin"])
def test_mail_is_verified_on_a_python_with_no_roots(system, no_roots, mail, unstarted, monkeypatch):
    monkeypatch.setattr(client, "sys", SimpleNamespace(platform=system))
    assert isinstance(client.system_certificates(), truststore.SSLContext) == (system == "darwin")
    unstarted.configure(plugins={"email": {"accounts": [mail.account(ca_file="")]}})
    assert "certificate" in checked(unstarted.start(), "email")
    unstarted.stop()
    monkeypatch.setattr("certifi.where", lambda: mail.account()["ca_file"])
    assert not [row for row in unstarted.start().data("checks") if row["part"] == "email" and row["cure"]]


def test_without_onnxruntime_it_answers_and_says_what_is_missing(unstarted, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    unstarted.configure(memory={"embedder": "onnx"})
    assert unstarted.start().ask("hello").text == "OK."
    assert "needs onnxruntime" in (said := checked(unstarted, "embedder")) and "Python 3.13" in said


def test_without_xllamacpp_nothing_is_downloaded_and_the_cure_is_given(unstarted, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    unstarted.configure(models={"light": [{"model": "local/auto"}]})
    reply = unstarted.start().ask("tell me a story")
    assert "needs xllamacpp" in f"{reply.error} {reply.text}"
