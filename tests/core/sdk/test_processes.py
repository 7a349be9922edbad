import asyncio
import threading
from pathlib import Path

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


WORKER = """
import tempfile, time
from melian.sdk.processes import work_on_job

def steps(job):
    yield {"left": tempfile.mkstemp()[1]}
    if job["data"]:
        yield {"data": list(job["data"])}
    if job["then"] == "fail":
        raise ValueError("no ink")
    if job["then"] == "flood":
        print("x" * 100_000, end="", flush=True)
        time.sleep(600)

work_on_job(steps, lambda error: f"It has {error}.")
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    (tmp_path / "odd_worker.py").write_text(WORKER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def work(then, data=b""):
        return asyncio.run(processes.run_worker("odd_worker", {"then": then}, data=data, seconds=60, most_bytes=1_000))

    return work


@pytest.mark.parametrize(("then", "status"), [("end", 0), ("flood", None)])
def test_a_worker_gives_the_steps_that_it_finished_and_leaves_no_file(work, then, status):
    ended, (step,) = work(then)
    assert ended.status == status
    assert not Path(step["left"]).parent.exists()


def test_a_worker_gets_its_data_byte_for_byte(work):
    data = b"\n\xff\r\n\0"
    _, (_, step) = work("end", data)
    assert bytes(step["data"]) == data


def test_a_workers_error_is_raised_in_its_own_words(work):
    with pytest.raises(ToolError, match="It has no ink"):
        work("fail")


def test_a_thread_of_its_own_gives_its_result_or_its_error():
    assert processes.in_own_thread(lambda: threading.current_thread().daemon).result(60) is True
    assert isinstance(processes.in_own_thread(lambda: 1 / 0).exception(60), ZeroDivisionError)
