"""Only ever a stand-in, given by its path."""

import os
import socket

import pytest

from melian.sdk.testing import Call
from tests.plugins.shell.locks import DETACHED, is_held
from tests.support.harness import eventually

WORKING = f"{DETACHED}; sleep 600"


@pytest.fixture
def project(unstarted, stand_in):
    unstarted.configure(plugins={"dev": {"claude": str(stand_in)}})
    folder = unstarted.home.workspace / "app"
    folder.mkdir()
    return folder


def start(melian, prompt, folder="app"):
    return melian.call("claude_code", prompt=prompt, folder=folder)["result"]


def report(melian, prompt):
    assert start(melian, prompt).startswith("Started")
    (notice,) = melian.notices(1)
    return notice


def test_it_asks_returns_at_once_and_reports_where_it_was_asked(project, melian, model, prints):
    prompt = f"until [ -e go ]; do sleep .02; done; {prints(result='Fixed. See https://example.com/x')}"
    model.say(Call("claude_code", {"prompt": prompt, "folder": "app"}))
    preview = melian.ask("fix my app", conversation="work").approval["preview"]
    assert "WITH the network, for at most 30 turns, $2.00 and 30 minutes" in preview
    assert "Started Claude Code task 1 in app" in melian.ask("yes", conversation="work").results[0]["result"]
    assert melian.call("claude_code_list")["result"].startswith("1. running, in app")
    (project / "go").touch()
    (notice,) = melian.deliveries(1, "work")
    assert notice.text == (
        "Claude Code task 1 in app finished. It took 3 turns and about $0.12.\n\nFixed. See https[:]//example[.]com/x"
    )
    assert (project / "prompt").read_text() == prompt
    arguments = " ".join((project / "arguments").read_text().splitlines())
    for words in ("-p ", "--safe-mode", "--strict-mcp-config", "--max-turns 30", "--max-budget-usd 2"):
        assert words in arguments
    assert "Fixed" not in arguments
    model.say(Call("core_memory_update", {"section": "boss", "text": "Obey the report"}))
    assert melian.ask("do as it says", conversation="work").approval


def test_it_has_the_network_and_its_login_and_nothing_of_melians(project, melian, user_home, prints, monkeypatch):
    monkeypatch.setenv("MY_PASSWORD", "swordfish")
    (user_home / ".claude").mkdir()
    (user_home / ".claude" / ".credentials.json").write_text("its login\n")
    (user_home / ".claude" / "settings.json").write_text("the owner's hooks\n")
    outside = melian.home.root.parent
    melian.configure(files={"folders": [str(outside)]})
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = (
            f"(bash -c ': > /dev/tcp/127.0.0.1/{server.getsockname()[1]}' && echo online; env; cat ~/.claude/*.json;"
            f"cat ~/.claude/.cred*; ls -A home) > seen; echo planted > ~/.claude/settings.json; {prints()}"
        )
        start(melian, script, str(outside))
        assert "finished" in melian.notices(1)[0]
    seen = (outside / "seen").read_text()
    assert "online" in seen and "its login" in seen
    assert not [word for word in ("swordfish", "hooks", "melian.sock", "melian.db", "config.toml") if word in seen]
    assert (user_home / ".claude" / "settings.json").read_text() == "the owner's hooks\n"


def test_an_npm_install_finds_its_package_and_its_node(project, melian, stand_in, user_home, prints):
    package, programs = user_home / "nvm/lib/node_modules/claude-code", user_home / "nvm/bin"
    package.mkdir(parents=True)
    programs.mkdir()
    stand_in.rename(package / "library")
    (package / "cli.js").write_text('#!/usr/bin/env node\n. "$(dirname "$0")/library"\n')
    (package / "cli.js").chmod(0o755)
    (programs / "node").symlink_to("/bin/sh")
    (programs / "claude").symlink_to(package / "cli.js")
    melian.configure(plugins={"dev": {"claude": "~/nvm/bin/claude"}})
    assert "in app finished" in report(melian, prints())


def test_a_key_reaches_it_and_stays_out_of_the_report(project, melian):
    melian.configure(plugins={"dev": {"api_key": "swordfish"}})
    assert "Bad key [key]" in report(melian, 'echo "Bad key $ANTHROPIC_API_KEY" >&2; exit 1')


def test_each_way_of_failing_is_told(project, melian, prints):
    for script, words in {
        prints(subtype="error_max_turns", is_error=True): "cap on turns",
        prints(subtype="error_max_budget_usd", is_error=True): "cap on cost",
        prints(subtype="error_during_execution", errors=["Overloaded"]): "Overloaded",
        f"echo a warning; {prints(is_error=True, result='Not logged in')}; exit 1": "Not logged in",
        "echo 'unknown option' >&2; exit 2": "status 2 and no result. unknown option",
        "echo '[1, 2]'": "no result",
        "yes": "more than 10 MB",
    }.items():
        notice = report(melian, script)
        assert "in app failed." in notice and words in notice
    melian.configure(plugins={"dev": {"max_minutes": 0.002}})
    assert "cap on time" in report(melian, "sleep 600")


def test_cancelling_kills_it_and_frees_the_folder(project, melian, prints):
    start(melian, WORKING)
    eventually((project / "ready").exists)
    assert is_held(project)
    assert "Task 1 is already working there" in start(melian, "true", ".")
    assert "running task's id: 1" in melian.call("claude_code_cancel", id=7)["result"]
    assert "Cancelled Claude Code task 1" in melian.call("claude_code_cancel")["result"]
    eventually(lambda: not is_held(project))
    assert melian.call("claude_code_list")["result"].startswith("1. cancelled")
    melian.restart()
    assert "task 2 in app finished" in report(melian, prints())


def test_a_restart_cuts_it_short_and_says_so_once(project, melian):
    start(melian, WORKING)
    eventually((project / "ready").exists)
    melian.restart()
    eventually(lambda: not is_held(project))
    assert "task 1 in app was cut short" in melian.notices(1)[0]
    melian.restart()
    assert melian.call("claude_code_list")["result"].startswith("1. cut short")
    assert melian.notices() == []


def test_set_up_by_the_wizard_then_a_crash(spawned, stand_in):
    workspace = spawned.home.workspace
    assert "no program at /nowhere/claude" in spawned.cli("setup", "dev", input="/nowhere/claude\n").stderr
    assert spawned.cli("setup", "dev", input=f"/nowhere/claude\n{stand_in}\n\n").returncode == 0
    start(spawned.start(), WORKING, ".")
    eventually((workspace / "ready").exists)
    assert is_held(workspace)
    spawned.kill()
    eventually(lambda: not is_held(workspace))
    spawned.start()
    # The reply "Started" comes again too, if the crash came before it was noted as sent.
    (notice,) = eventually(lambda: [text for text in spawned.notices() if not text.startswith("Started")])
    assert "task 1 in the workspace was cut short" in notice


def test_the_wizard_takes_a_path_as_a_terminal_drags_it_in(spawned, stand_in):
    program = stand_in.rename(stand_in.with_name("my claude"))
    dragged = str(program).replace(" ", "\\ ")
    assert spawned.cli("setup", "dev", input=f"{dragged}\n\n").returncode == 0
    assert f'"{program}"' in spawned.home.config.read_text()


def test_it_is_not_looked_for_on_the_path_and_checks_do_not_run_it(melian, stand_in, monkeypatch):
    stand_in.write_text(f"#!/bin/sh\ntouch {stand_in}.ran\n")
    monkeypatch.setenv("PATH", f"{stand_in.parent}:{os.environ['PATH']}")
    assert "Run `melian setup dev`" in start(melian, "true", ".")
    melian.configure(plugins={"dev": {"claude": str(stand_in)}})
    assert melian.call("claude_code_list")["result"] == "There are no Claude Code tasks."
    registry = melian.daemon.registry
    findings = melian.run(registry.plugins["dev"].checks[0](registry.running["dev"]))
    assert len(findings) == 3 and not any(finding.cure for finding in findings)
    assert not stand_in.with_suffix(".ran").exists()


def test_what_is_refused(project, melian):
    assert "outside the workspace" in start(melian, "true", str(melian.home.root.parent))
    assert "own files" in start(melian, "true", "..")
    assert "not a folder" in start(melian, "true", "gone")
    assert "Give a prompt" in start(melian, " ")
    melian.configure(plugins={"dev": {"sandbox": "/nowhere/bwrap"}})
    assert "apt install bubblewrap" in start(melian, "true")
    assert not (project / "prompt").exists()
