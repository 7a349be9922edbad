"""A plugin that has started, and whose login or program then fails. Those with servers are beside their other tests."""

import shutil

import pytest

from tests.core.daemon.plugins.test_plugins import install
from tests.support.harness import eventually, free_port
from tests.support.health import reaches

__all__ = ["install"]

LOCKED = """
def open_it(ctx):
    (ctx.host.workspace / "tries").open("a").write("x")
    if (ctx.host.workspace / "locked").exists():
        raise {error}("The gate is locked. Run `melian setup odd`.")
@plugin.tool(effect=Effect.READ)
async def gate_open(ctx):
    "Open."
    {tool}
"""


def lock(melian):
    (locked := melian.home.workspace / "locked").touch()
    return locked


@pytest.mark.parametrize(("error", "state"), [("LoginNeeded", "needs login"), ("GiveUp", "failed")])
def test_a_tools_lasting_fault_shows_until_a_call_works(install, unstarted, error, state):
    install(LOCKED.format(error=error, tool="open_it(ctx)"))
    melian = unstarted.start()
    locked = lock(melian)
    assert not melian.call("gate_open")["ok"]
    status = melian.data("status")
    assert status["plugins"]["odd"] == {"state": state, "detail": "The gate is locked. Run `melian setup odd`."}
    assert f"- odd ({state}): The gate is locked." in status["text"] and " odd," not in status["text"]
    locked.unlink()
    assert melian.call("gate_open")["ok"]
    assert melian.data("status")["plugins"]["odd"] == {"state": "running", "detail": ""}


def test_a_call_that_is_only_wrong_is_no_fault_of_the_plugin(install, unstarted):
    install(LOCKED.format(error="ToolError", tool="open_it(ctx)"))
    melian = unstarted.start()
    lock(melian)
    assert not melian.call("gate_open")["ok"]
    assert melian.data("status")["plugins"]["odd"]["state"] == "running"


def test_work_that_is_kept_going_is_well_again_once_a_try_lasts(install, unstarted):
    listening = """
@plugin.background
async def listen(ctx):
    async def work():
        open_it(ctx)
        await ctx.host.clock.sleep_until(None)
    await keep_trying(ctx, "The bell", work)"""
    install(LOCKED.format(error="RetryLater", tool="pass") + listening)
    locked, melian = lock(unstarted), unstarted.start()
    assert reaches(melian, "odd", "retrying").startswith("The bell: The gate is locked.")
    assert melian.call("gate_open")["ok"]
    assert melian.data("status")["plugins"]["odd"]["state"] == "retrying"
    locked.unlink()
    reaches(melian, "odd", "running", seconds=20)


def test_a_probe_runs_only_when_asked_and_never_tries_a_refused_login_again(install, unstarted):
    probing = "@plugin.probe()\nasync def try_it(ctx): open_it(ctx)"
    install(LOCKED.format(error="LoginNeeded", tool="pass") + probing)
    unstarted.configure(plugins={"odd": {}})
    locked, melian = lock(unstarted), unstarted.start()
    tries = melian.home.workspace / "tries"
    eventually(lambda: "odd" in melian.daemon.registry.running)
    melian.ask("hello")
    assert not tries.exists()
    for _ in range(3):
        reaches(melian, "odd", "needs login")
    assert tries.read_text() == "x"
    locked.unlink()
    melian.data("restart_plugin", name="odd")
    reaches(melian, "odd", "running")


def test_a_probe_that_hangs_holds_up_neither_the_status_nor_a_stop(install, unstarted):
    install("@plugin.probe()\nasync def try_it(ctx): await ctx.host.clock.sleep_until(None)")
    melian = unstarted.start()
    assert [reaches(melian, "odd", "running") for _ in range(2)] == ["", ""]
    melian.stop()


@pytest.mark.parametrize(
    ("plugin", "key", "program", "cure"),
    [
        ("vision", "tesseract", "tesseract", "apt install tesseract-ocr"),
        ("browser", "chromium", "true", "plugins.browser.chromium"),
        ("shell", "shell", "bash", "plugins.shell.shell"),
        ("shell", "sandbox", "bwrap", "apt install bubblewrap"),
        ("dev", "git", "git", "apt install git"),
        ("dev", "claude", "true", "melian setup dev"),
    ],
)
def test_a_missing_program_shows_until_it_is_installed(unstarted, tmp_path, plugin, key, program, cure):
    unstarted.configure(plugins={plugin: {key: str(link := tmp_path / key)}})
    melian = unstarted.start()
    assert cure in reaches(melian, plugin, "failed")
    link.symlink_to(shutil.which(program))
    assert reaches(melian, plugin, "running") == ""


def test_a_program_that_nobody_has_asked_for_is_not_set_up_until_it_is_wanted(unstarted, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    melian = unstarted.start()
    assert "Neither Chromium nor Chrome" in reaches(melian, "browser", "not set up")
    assert not melian.call("browser_snapshot")["ok"]
    reaches(melian, "browser", "failed")


def test_a_browser_that_is_there_but_does_not_start(unstarted):
    unstarted.configure(plugins={"browser": {"chromium": shutil.which("false"), "allow_hosts": ["127.0.0.1"]}})
    melian = unstarted.start()
    failure = melian.call("browser_open", url=f"http://127.0.0.1:{free_port()}/")["result"]
    assert shutil.which("false") in failure
    assert reaches(melian, "browser", "failed").startswith(failure[:40])


def test_a_folder_of_notebooks_that_is_missing_in_the_command(spawned, tmp_path):
    spawned.configure(plugins={"remarkable": {"source": str(folder := tmp_path / "exports")}})
    line = eventually(lambda: spawned.cli("status").stdout.partition("- remarkable (failed): ")[2])
    assert str(folder) in line.splitlines()[0]
    folder.mkdir()
    reaches(spawned, "remarkable", "running")
