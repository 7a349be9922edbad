"""Today's code opens the home that each release made, and restores its backup. Never make a released one again."""

import json
import shutil
import socket
import tomllib
from datetime import timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from melian.cli.app import app
from melian.sdk.testing import Call
from tests.homes.life import END, mail_settings
from tests.support.harness import InProcess, prompt_text

RELEASES = sorted(folder.name for folder in Path(__file__).parent.glob("[0-9]*"))


def printed(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def picked(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


@pytest.fixture
def start(root, model, monkeypatch):
    """Starts on the home as it stands, with its own settings but for the addresses of its servers."""
    monkeypatch.setenv("MELIAN_HOME", str(root))
    monkeypatch.setenv("MAIL_PASSWORD", "unused")
    started = []

    def start():
        own = tomllib.loads((root / "config.toml").read_text(encoding="utf-8"))
        started.append(melian := InProcess(root, model))
        models, melian.settings = melian.settings["models"], own
        melian.configure(models=models, plugins={"email": mail_settings(closed.getsockname()[1])})
        melian.clock.set(END + timedelta(hours=1))
        return melian.start()

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield start
        for melian in started:
            melian.stop()


def assert_conversations_are_whole(melian, model):
    assert sorted(picked(printed("usage"), "day", "calls")) == [("2027-01-13", 2), ("2027-01-15", 36)]
    assert ("user", "my passport runs out soon, so put that down 🛂") in melian.history()
    assert len(printed("history", "--conversation", "walk")) == 64
    chunks = [chunk for turn in melian.data("turns")["turns"] for chunk in turn["chunks"]]
    assert picked([chunk for chunk in chunks if chunk["type"] == "tool_result"], "name", "ok") == [("tasks_add", True)]
    melian.ask("and the last stage?", conversation="walk")
    prompt = prompt_text(model.requests[-1])
    for part in ("Rota Vicentina", "fond of herons", "Lives in Lisbon", "short sentences"):
        assert part in prompt


def assert_memory_is_whole():
    held = printed("memory", "list")
    assert (held["core"], picked(held["facts"], "text")) == (
        {"home": "Lives in Lisbon"},
        [("Sam's daughter Inês plays the cello",)],
    )
    assert "cello" in printed("memory", "search", "which musical instrument?")[0]["text"]  # by meaning alone
    assert picked(printed("memory", "search", "geranium")[:1], "id", "speaker", "time", "marked") == [
        ("m1", "Ana", "2025-05-08T10:00:00+01:00", True)
    ]
    assert ("Answers in short sentences", "format") in picked(printed("spirit", "list"), "trait", "category")
    printed("memory", "undo")
    assert printed("memory", "list")["core"] == {"home": "Lives in Porto"}


def assert_things_are_whole(melian):
    assert picked(printed("tasks", "list"), "title", "due") == [("Renew the passport", "2027-03-01")]
    assert picked(printed("tasks", "list", "--state", "done"), "title", "list") == [("Oat milk", "shopping")]
    assert picked(printed("contacts", "list"), "name", "addresses") == [("landlord", ["ana@example.org"])]
    assert "200 g red lentils" in melian.call("knowledge_search", query="a warming dinner")["result"]
    (note,) = printed("knowledge", "list")
    assert "200 g red lentils" in (melian.home.root / "knowledge" / note["path"]).read_text(encoding="utf-8")
    assert "1.5 bar" in melian.call("library_search", query="boiler pressure")["result"]
    assert melian.call("skill_read", name="sourdough")["result"] == "Feed the starter with rye."


def assert_rule_and_draft_are_whole(melian, model):
    model.say(Call("shell_exec", {"command": "echo allowed"}))
    assert picked(melian.ask("run the first check", conversation="again").results, "ok") == [(True,)]
    model.say(Call("email_approve_draft", {"draft_id": 1}))
    preview = melian.ask("send my draft", conversation="mail").approval["preview"]
    assert "ana@example.org" in preview and "They are under the mat." in preview


def assert_jobs_go_on(melian):
    assert picked(printed("jobs", "list"), "text", "next_run") == [("Water the basil", "2027-01-16T08:00:00+00:00")]
    assert picked(printed("jobs", "runs"), "due", "status") == [
        (f"2027-01-{day}T08:00:00+00:00", "ran") for day in (15, 14)
    ]
    melian.deliveries()
    melian.clock.advance(hours=21)
    assert "Water the basil" in " ".join(melian.notices(1))


def assert_whole(melian, model):
    assert_conversations_are_whole(melian, model)
    assert_memory_is_whole()
    assert_things_are_whole(melian)
    assert_rule_and_draft_are_whole(melian, model)
    assert_jobs_go_on(melian)


def test_the_first_release_left_a_home():
    assert "0.1.0" in RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_a_home_opens_whole_and_its_question_can_be_answered(release, root, start, model):
    shutil.unpack_archive(Path(__file__).parent / release / "home.zip", root)
    melian = start()
    (question,) = printed("approvals", "list")
    assert_whole(melian, model)
    (result,) = melian.request("answer", code=question["id"], answer="yes", conversation="errand").results
    assert result["ok"] and "waiting" in result["result"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_backup_restores_whole_with_its_question_withdrawn(release, start, model):
    printed("restore", Path(__file__).parent / release / "backup.zip")
    melian = start()
    assert printed("approvals", "list") == []
    assert_whole(melian, model)
