"""The real `melian menubar`, drawn in a real tray."""

import os
import subprocess
from contextlib import closing, contextmanager
from itertools import combinations

import pytest
from PIL import Image, ImageChops, ImageColor, ImageGrab, ImageStat
from Xlib import X
from Xlib.display import Display

from melian.cli.menubar.icons import COLOURS, draw
from melian.sdk.testing import Call
from tests.support.harness import MELIAN, eventually


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def display(monkeypatch):
    command = ("Xvfb", "-displayfd", "1", "-screen", "0", "200x60x24", "-nolisten", "tcp", "-noreset")
    with running(*command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", name := f":{server.stdout.readline().strip()}")
        yield name


def looks_on(display):
    """Those whose whole picture is in the tray. The icon's dark tile shows where the tray has put it."""
    screen = ImageGrab.grab(xdisplay=display)
    shown = screen.crop(screen.convert("L").point(lambda level: 255 * (30 < level < 50)).getbbox())

    def distance(look):
        expected = draw(look, opaque=True).convert("RGB").resize(shown.size, Image.Resampling.LANCZOS)
        return max(ImageStat.Stat(ImageChops.difference(shown, expected)).mean)

    return [look for look in COLOURS if distance(look) < 1]


def test_the_icon_shows_each_state(probe, display, spawned, model, tmp_path):
    def shows(look):
        eventually(lambda: looks_on(display) == [look], f"the icon to show {look}")
        ImageGrab.grab(xdisplay=display).save(tmp_path / f"{look}.png")

    refused = spawned.cli("menubar")
    assert (refused.returncode, "This desktop has no tray" in refused.stderr) == (1, True), refused.stderr
    with (
        running(MELIAN, "menubar", "--wait", "60", env=spawned.environment),
        running("trayer", "--edge", "top", "--height", "26", env={**os.environ, "NO_AT_BRIDGE": "1"}),
    ):
        shows("stopped")
        assert "showing already" in spawned.cli("menubar").stderr
        spawned.start()
        shows("running")
        with spawned.connect() as asking:
            asking.send("call", name="slow_write", args={})
            shows("working")
            (spawned.home.workspace / "release").touch()
            asking.reply()
        model.say(Call("pigeon_send", {"to": "Ana"}))
        assert (reply := spawned.ask("send a pigeon to Ana")).approval, reply
        shows("needs approval")
        spawned.kill()
        shows("stopped")
        spawned.start()
        shows("needs approval")


def test_the_tray_is_asked_for_a_place_only_once(display, spawned):
    with closing(Display(display)) as server:
        tray = server.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
        tray.set_selection_owner(server.intern_atom("_NET_SYSTEM_TRAY_S0"), X.CurrentTime)
        server.sync()
        with running(MELIAN, "menubar", env=spawned.environment):
            eventually(server.pending_events, "the icon to ask")
            _, (_, _, window, *_) = server.next_event().data
            spawned.start()
            icon = server.create_resource_object("window", window)
            eventually(lambda: icon.get_wm_name() == "Melian: running", "the icon to be redrawn")
            assert server.pending_events() == 0


def test_pygobject_without_gtk_falls_back_to_plain_x11(display, spawned, tmp_path, monkeypatch):
    (tmp_path / "gi.py").write_text("def require_version(name, _): raise ValueError(f'Namespace {name} not available')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "This desktop has no tray" in spawned.cli("menubar").stderr


def test_no_display_is_explained(spawned):
    refused = spawned.cli("menubar")
    assert (refused.returncode, refused.stderr.split(".")[0]) == (1, "There is no display")


def test_the_looks_differ_in_outline_and_show_on_light_and_dark():
    outlines = [[alpha > 127 for alpha in draw(look).getchannel("A").tobytes()] for look in COLOURS]
    for one, other in combinations(outlines, 2):
        assert sum(a != b for a, b in zip(one, other, strict=True)) > 0.15 * len(one)

    def luminance(colour):
        linear = [((value / 255 + 0.055) / 1.055) ** 2.4 for value in ImageColor.getrgb(colour)]
        return 0.05 + 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    for colour in COLOURS.values():
        assert luminance("#f0f0f0") / luminance(colour) >= 3 <= luminance(colour) / luminance("#282828")
