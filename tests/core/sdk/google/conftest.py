import asyncio
import sys

import pytest

from tests.plugins.calendar.google_fake import google
from tests.plugins.email.gmail_fake import gmail
from tests.support.harness import PATIENCE

__all__ = ["gmail", "google"]


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield lambda coroutine: runner.run(asyncio.wait_for(coroutine, PATIENCE))


@pytest.fixture
def no_browser(monkeypatch):
    """A machine without a display, where the fakes' plain http will do for a login."""
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "TERM"):
        monkeypatch.delenv(name, raising=False)
    if sys.platform == "darwin":  # which always has one
        monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")


@pytest.fixture
def stand_in_browser(no_browser, monkeypatch, tmp_path):
    """A program that follows the address that it is given. It never fails, or Python would try a real browser."""
    program = tmp_path / "browser"
    follow = "import sys, urllib.request as web; web.urlopen(sys.argv[1]).read()"
    program.write_text(f'#!/bin/sh\n"{sys.executable}" -c "{follow}" "$1"\nexit 0\n')
    program.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(program))
