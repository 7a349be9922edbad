import asyncio

import pytest

from melian.sdk import ToolError, processes
from melian.sdk.processes import Ended


def run(script, **options):
    options = {"seconds": 60, "most_bytes": 1_000, "env": {"PATH": "/usr/bin:/bin"}} | options
    return asyncio.run(processes.run(["/bin/sh", "-c", script], **options))


def test_input_goes_in_and_the_streams_come_back_apart():
    assert run("wc -c; echo no >&2; exit 2", feed=b"x" * 1_000_000) == Ended(2, b"1000000\n", b"no\n")
    assert run("echo unread", feed=b"x" * 1_000_000) == Ended(0, b"unread\n", b"")


def test_a_background_child_that_holds_the_pipe_does_not_hold_up_the_result():
    assert run("sleep 600 & echo done") == Ended(0, b"done\n", b"")


def test_limits():
    assert run("yes >&2") == Ended(None, b"", b"y\n" * 500, "output")
    assert run("sleep 600", seconds=0.1) == Ended(None, b"", b"", "time")


def test_a_missing_program_is_named():
    with pytest.raises(ToolError, match="/nowhere/x could not be started"):
        asyncio.run(processes.run(["/nowhere/x"], seconds=60, most_bytes=1, env={}))
