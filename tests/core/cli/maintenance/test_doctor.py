import json
import signal
import socket
import sqlite3
from contextlib import closing

from melian.daemon import lock
from melian.sdk import Finding
from melian.sdk.testing import Call, Refusal
from tests.plugins.calendar.servers import radicale, radicale_process
from tests.plugins.email.servers import mail, mail_provider
from tests.plugins.imessage.mac import Mac
from tests.plugins.telegram.bot_api import OWNER, TOKEN, BotApi
from tests.support.harness import eventually

__all__ = ["mail", "mail_provider", "radicale", "radicale_process"]


def examine(cli, *options):
    result = cli("doctor", "--json", *options)
    findings = json.loads(result.stdout)["findings"]
    faults = {}
    for each in (each for each in findings if each["state"] == "fault"):
        faults[each["part"]] = f"{faults.get(each['part'], '')} {each['text']} {each['cure']}"
    return result.returncode, faults, findings


def test_a_new_home_passes_and_is_left_unused(unstarted, model, cli):
    model.say(Call("door_code", {"door": "garden"}), "It is 4817.")
    status, faults, findings = examine(cli)
    assert (status, faults, len(model.requests)) == (0, {}, 2)
    states = {(each["part"], each["state"]) for each in findings}
    assert {("embedder", "ok"), ("models", "ok"), ("shell", "ok"), ("vision", "ok"), ("email", "note")} <= states
    assert (lock.is_held(unstarted.home), unstarted.home.database.exists()) == (False, False)


def test_bad_settings_exit_2_and_the_rest_is_still_checked(unstarted, cli):
    unstarted.configure(plugins={"shell": {"sandbx": 1}})
    unstarted.home.database.write_text("not a database, though long enough to be looked at as one" * 20)
    status, faults, _ = examine(cli)
    assert (status, set(faults)) == (2, {"config", "database"})
    assert "sandbx" in faults["config"]


def test_each_fault_has_its_cure_when_the_daemon_cannot_start(melian, model, cli):
    melian.stop()
    with closing(sqlite3.connect(melian.home.database, isolation_level=None)) as db:
        db.execute("UPDATE versions SET version = 999")
    model.say(Refusal(401, "bad key"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hung = {"model": "openai/hung", "api_base": f"http://127.0.0.1:{silent.getsockname()[1]}", "api_key": "hush"}
        melian.configure(models={"heavy": [hung]})
        melian.home.secrets.mkdir()
        (melian.home.secrets / "key").write_text("k")
        for path in (melian.home.root, melian.home.config, melian.home.secrets / "key"):
            path.chmod(0o755)
        status, faults, _ = examine(cli, "--timeout", "8")
    assert (status, set(faults)) == (1, {"permissions", "database", "models", "daemon"})
    for cure in (f"chmod 700 {melian.home.root}", f"chmod 600 {melian.home.secrets}/key", "models.heavy.1.api_key"):
        assert cure in faults["permissions"]
    assert "openai/small (light) fails" in faults["models"]
    assert "openai/hung did not answer" in faults["models"]
    assert "hush" not in str(faults)


def test_accounts_are_checked_and_nothing_is_answered(unstarted, mail, radicale, tmp_path, cli):
    with BotApi(unstarted.clock.now) as api, Mac(tmp_path, unstarted):
        telegram = {"token": TOKEN, "owner": OWNER, "api_base": api.url}
        accounts = {"email": {"accounts": [mail.account()]}, "calendar": {"accounts": {"home": radicale.account()}}}
        unstarted.configure(plugins=accounts | {"telegram": telegram})
        status, faults, findings = examine(cli)
        assert (status, faults) == (0, {})
        for said in ("signs in", "@melian_test_bot answers", "Reading Messages works", '"home" has'):
            assert any(said in each["text"] for each in findings), said
        assert "getUpdates" not in str(api.calls)
        unstarted.configure(
            plugins={
                "email": {
                    "accounts": [mail.account() | {"smtp_port": mail.account()["imap_port"], "timeout_seconds": 3}]
                },
                "calendar": {"accounts": {"home": {"password": "wrong"}}},
                "telegram": {"token": "1:wrong"},
                "imessage": {"osascript": str(tmp_path / "missing")},
                "emial": {},
                "mcp": {"servers": {"gone": {"command": str(tmp_path / "missing")}}},
            }
        )
        status, faults, _ = examine(cli)
    assert (status, set(faults)) == (1, {"email", "calendar", "telegram", "imessage", "emial", "mcp"})


def test_a_check_that_hangs_or_crashes_spoils_no_other(melian, monkeypatch):
    async def hangs(ctx):
        await ctx.host.clock.sleep_until(None)

    async def crashes(ctx):
        raise ValueError("oops")

    async def passes(ctx):
        return [Finding("Fine.")]

    eventually(lambda: "tasks" in melian.daemon.registry.running)
    monkeypatch.setattr(melian.daemon.registry.plugins["tasks"], "checks", [hangs, crashes, passes])
    hung, crashed, passed = [each for each in melian.data("checks", seconds=1) if each["part"] == "tasks"]
    assert "did not end within 1 second" in hung["text"]
    assert "oops" in crashed["text"]
    assert (bool(hung["cure"]), bool(crashed["cure"]), passed["cure"]) == (True, True, "")
    assert melian.ask("hello").text == "OK."


def test_a_name_that_exposes_nothing_is_a_fault(melian):
    melian.configure(tools={"expose": ["Tasks", "create_job", "taks_add"]})
    [found] = [each for each in melian.data("checks") if each["part"] == "config"]
    assert ("taks_add" in found["text"], bool(found["cure"]), found["optional"]) == (True, True, False)


def test_a_running_daemon_is_asked_and_a_frozen_one_is_a_fault(spawned, cli):
    spawned.start()
    status, faults, findings = examine(cli)
    assert (status, faults) == (0, {})
    assert {("daemon", "ok"), ("shell", "ok")} <= {(each["part"], each["state"]) for each in findings}
    spawned.process.send_signal(signal.SIGSTOP)
    try:
        assert "did not answer" in examine(cli, "--timeout", "2")[1]["daemon"]
    finally:
        spawned.process.send_signal(signal.SIGCONT)
