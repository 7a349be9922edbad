import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.harness import Spawned


def program(path, *command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)
    return str(path)


class Recorder:
    """A program that notes its arguments."""

    def __init__(self, path):
        self._log = path.with_suffix(".calls")
        self._log.touch()
        note = "import json, sys; open(sys.argv[1], 'a').write(json.dumps(sys.argv[2:]) + '\\n')"
        self.path = program(path, sys.executable, "-IS", "-c", note, self._log)

    @property
    def calls(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    @property
    def texts(self):
        return [call[-1] for call in self.calls]


@pytest.fixture(autouse=True)
def own_desktop(tmp_path, monkeypatch):
    """No test here can reach a real manager, display or notifier."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MELIAN_SYSTEMCTL", str(tmp_path / "no-systemctl"))
    for name in os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "PYSTRAY_BACKEND"}:
        monkeypatch.delenv(name)
    for name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def notifier(tmp_path, monkeypatch):
    monkeypatch.setenv("MELIAN_NOTIFY_SEND", (recorder := Recorder(tmp_path / "notify-send")).path)
    return recorder


@pytest.fixture
def manager(request, tmp_path, monkeypatch):
    """The folder in which the stand-in keeps its state."""
    kind = getattr(request, "param", "systemctl")
    (folder := tmp_path / "manager").mkdir()
    script = Path(__file__).with_name("stand_in.py")
    monkeypatch.setenv(f"MELIAN_{kind.upper()}", program(tmp_path / kind, sys.executable, "-IS", script, kind, folder))
    return folder


@pytest.fixture
def awkward(root, model):
    daemon = Spawned(root.with_name("""my %h ${HOME} "it's" \\n <é&>"""), model)
    daemon.configure(memory={"embedder": "none"})
    yield daemon
    daemon.stop()
