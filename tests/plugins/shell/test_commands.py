"""shell_exec under real bubblewrap."""

import json
import socket
import sys
from pathlib import Path

import pytest

from melian.sdk.testing import Call
from tests.plugins.shell.locks import DETACHED, is_held
from tests.support.harness import eventually

NO_SANDBOX = {"sandbox": "/nowhere/bwrap"}


def sh(melian, command, **args):
    return melian.call("shell_exec", command=command, **args)["result"]


def ask_for(melian, model, command, conversation="main", **args):
    model.say(Call("shell_exec", {"command": command, **args}))
    return melian.ask("run it", conversation=conversation)


def program(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def test_output_and_status_come_back_and_printed_paths_can_be_read(melian, workspace):
    assert sh(melian, "echo out; echo err >&2; exit 3") == "Exit status 3.\nout\nerr"
    assert sh(melian, "cat") == "Exit status 0."
    assert sh(melian, "echo a b | awk '{print $2}'\r\necho c\r\n") == "Exit status 0.\nb\nc"
    assert sh(melian, r"printf '\033[31mred\033[0m caf\351\a'") == "Exit status 0.\nred café"
    assert sh(melian, r"printf 'Zoë\r\ncaf\351\n'") == "Exit status 0.\nZoë\ncafé"
    printed = sh(melian, "echo hi > made.txt; realpath made.txt").splitlines()[1]
    assert melian.call("read_file", path=printed)["result"] == (workspace / "made.txt").read_text() == "hi\n"
    assert "Give a command" in sh(melian, " ")
    assert "100,000 bytes at most" in sh(melian, "#" * 100_001)


def test_long_endless_and_binary_output(melian):
    long = sh(melian, "seq -f 'é%géé' 100000")
    assert long.startswith("Exit status 0.\né1éé\n") and long.endswith("é100000éé")
    assert "bytes left out" in long and "Ã" not in long and len(long) < 7_000
    assert sh(melian, "yes").startswith("Stopped for printing more than 10 MB.\ny\n")
    assert "[500 bytes of binary output" in sh(melian, "head -c 500 /dev/zero")


def test_the_environment_is_clean_and_root_has_no_capabilities(melian, monkeypatch):
    monkeypatch.setenv("MY_PASSWORD", "swordfish")
    melian.configure(plugins={"shell": {"env": {"EDITOR": "ed"}}})
    seen = sh(melian, "cat /proc/[0-9]*/environ | tr '\\0' '\\n'; grep CapEff /proc/self/status")
    assert "EDITOR=ed" in seen and "swordfish" not in seen
    assert "CapEff:\t0000000000000000" in seen


def test_only_listed_folders_are_seen_and_the_nearest_one_decides(melian, outside):
    for name in ("code/vendor", "papers/drafts", "other"):
        (outside / name).mkdir(parents=True)
        (outside / name / "a").write_text(f"in {name}\n")
    folders, read_only = ["code", "papers/drafts", "gone"], ["papers", "code/vendor"]
    melian.configure(
        files={"folders": [f"{outside}/{n}" for n in folders], "read_only": [f"{outside}/{n}" for n in read_only]}
    )
    seen = sh(melian, f"cd {outside}; cat code/vendor/a papers/drafts/a other/a")
    assert "in code/vendor" in seen and "in papers/drafts" in seen and "in other" not in seen
    for name, allowed in {"code": True, "papers/drafts": True, "papers": False, "code/vendor": False}.items():
        assert sh(melian, f"touch {outside}/{name}/b").startswith("Exit status 0") == allowed
        assert melian.call("write_file", path=f"{outside}/{name}/c", content="")["ok"] == allowed
        assert (outside / name / "b").exists() == (outside / name / "c").exists() == allowed
    assert "Read-only file system" in sh(melian, "touch ../beside-the-config")


def test_the_home_and_secrets_stay_hidden_inside_a_listed_folder(melian, outside, workspace):
    key = outside / "keys" / "inner" / "key"
    key.parent.mkdir(parents=True)
    for path in (key, workspace / "token"):
        path.write_text("swordfish")
    (outside / "plain").write_text("plain to see")
    (workspace / "mine").write_text("mine to see")
    melian.configure(
        files={"folders": [str(outside), str(melian.home.logs)]},
        plugins={"dev": {"api_key": f"file:{key}"}, "shell": {"env": {"UNUSED": f"file:{workspace}/token"}}},
    )
    assert sh(melian, "ls -A ..") == "Exit status 0.\nworkspace"
    sh(melian, f"cd {outside}; mv keys/inner keys/moved; mv keys moved; mv home moved; rm {key}; echo x > {key}")
    seen = sh(melian, f"grep -r -e swordfish -e Lisbon -e 'to see' {outside}")
    assert "plain to see" in seen and "mine to see" in seen
    assert "swordfish" not in seen and "Lisbon" not in seen
    assert key.read_text() == "swordfish"


def test_keys_stay_hidden_when_the_whole_home_is_listed_until_they_are_named(melian, outside, monkeypatch):
    monkeypatch.setenv("HOME", str(outside))
    for name in (".ssh/id_rsa", ".ssh/known_hosts", ".config/gh/hosts.yml", ".netrc", "diary"):
        (outside / name).parent.mkdir(parents=True, exist_ok=True)
        (outside / name).write_text("swordfish\n")

    def seen():
        by_command = sh(melian, "mv ~/.config ~/moved 2>/dev/null; cd; grep -rls swordfish . | sort").splitlines()[1:]
        by_search = melian.call("search_code", pattern="swordfish", path="~")["result"].splitlines()
        return [name[2:] for name in by_command], [line.split(":")[0][len(str(outside)) + 1 :] for line in by_search]

    melian.configure(files={"folders": ["~"]})
    assert seen() == (["diary"], ["diary"])
    assert "may hold keys" in melian.call("read_file", path="~/.ssh/id_rsa")["result"]
    assert "may hold keys" in melian.call("write_file", path="~/.ssh/authorized_keys", content="x")["result"]
    assert "whole home folder" in json.dumps(melian.data("checks"))
    melian.configure(files={"read_only": ["~/.netrc", "~/.ssh/known_hosts"]})
    assert seen() == ([".netrc", ".ssh/known_hosts", "diary"], [".netrc", "diary"])
    assert melian.call("read_file", path="~/.ssh/known_hosts")["result"] == "swordfish\n"
    assert not melian.call("read_file", path="~/.ssh/id_rsa")["ok"]


def test_the_network_is_off_unless_granted(melian):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo hi > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "Connection refused" in sh(melian, connect)
        assert sh(melian, connect, network=True) == "Exit status 0."
        melian.configure(plugins={"shell": {"network": True}})
        assert sh(melian, connect) == "Exit status 0."


@pytest.mark.parametrize("settings", [{}, NO_SANDBOX], ids=["sandbox", "none"])
def test_a_detached_child_dies_at_the_end_on_stop_and_on_a_time_out(melian, model, workspace, settings):
    melian.configure(plugins={"shell": settings})
    assert sh(melian, f"{DETACHED}; sleep 600 &").startswith("Exit status 0.")
    eventually(lambda: not is_held(workspace))

    (workspace / "ready").unlink()
    ask_for(melian, model, f"{DETACHED}; sleep 600")
    with melian.connect() as waiting:
        waiting.send("ask", text="yes")
        eventually((workspace / "ready").exists)
        assert is_held(workspace)
        melian.ask("/stop")
    eventually(lambda: not is_held(workspace))

    (workspace / "ready").unlink()
    melian.configure(router={"tool_seconds": 4})
    stopped = sh(melian, f"{DETACHED}; echo so far; sleep 600")
    assert stopped.startswith("Stopped after 2 s") and stopped.endswith("so far")
    eventually(lambda: not is_held(workspace))


def test_a_crash_leaves_no_child_even_with_no_sandbox(spawned):
    spawned.configure(plugins={"shell": NO_SANDBOX})
    workspace = spawned.start().home.workspace
    with spawned.connect() as connection:
        connection.send("call", name="shell_exec", args={"command": f"{DETACHED}; sleep 600"})
        eventually((workspace / "ready").exists)
        assert is_held(workspace)
        spawned.kill()
    eventually(lambda: not is_held(workspace))


def test_always_covers_one_command_with_the_same_grants(melian, model, workspace, outside):
    command = "sh -c 'echo ran >> log'"
    assert "In a sandbox, with no network" in ask_for(melian, model, command).approval["preview"]
    assert not (workspace / "log").exists()
    melian.ask("always")
    assert ask_for(melian, model, command, "again").results
    assert ask_for(melian, model, "sh -c 'echo other >> log'", "other").approval
    assert "WITH the network" in ask_for(melian, model, command, "online", network=True).approval["preview"]
    melian.configure(files={"folders": [str(outside)]})
    assert str(outside) in ask_for(melian, model, command, "wider").approval["preview"]
    melian.configure(files={"folders": []}, plugins={"shell": NO_SANDBOX})
    assert ask_for(melian, model, command, "bare").approval
    assert (workspace / "log").read_text() == "ran\nran\n"


@pytest.mark.parametrize(("unasked", "asks_when_marked"), [("unmarked", True), ("always", False)])
def test_the_owner_may_let_sandboxed_commands_run_unasked(melian, model, unasked, asks_when_marked):
    melian.configure(plugins={"shell": {"unasked": unasked}})
    assert ask_for(melian, model, "echo this marks the turn").results[0]["ok"]
    assert bool(ask_for(melian, model, "echo again").approval) == asks_when_marked
    assert ask_for(melian, model, "true", "online", network=True).approval
    melian.configure(plugins={"shell": {"network": True}})
    assert ask_for(melian, model, "true", "online by setting").approval


def test_a_missing_refused_or_hollow_sandbox_is_named_and_always_asks(melian, model, outside):
    refused = program(outside / "refused", "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1")
    hollow = program(outside / "hollow", '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"')
    for path, reason in (("/nowhere/bwrap", "not installed"), (refused, "No permissions"), (hollow, "did not hide")):
        melian.configure(plugins={"shell": {"sandbox": path, "unasked": "always"}})
        preview = ask_for(melian, model, "echo hi", reason[:2].lower() + path[-3:]).approval["preview"]
        assert preview.startswith("NO SANDBOX") and reason in preview
    assert sh(melian, "echo hi") == "Exit status 0. It ran with no sandbox.\nhi"


def test_a_sandbox_that_breaks_later_does_not_fall_back(melian, outside, workspace):
    melian.configure(plugins={"shell": {"sandbox": program(outside / "bwrap", '#!/bin/sh\nexec bwrap "$@"')}})
    assert sh(melian, "true") == "Exit status 0."
    (outside / "bwrap").unlink()
    assert "could not be started" in sh(melian, "touch ran")
    assert not (workspace / "ran").exists()


def test_the_macos_profile_through_a_stand_in(melian, outside, workspace, tmp_path):
    source = Path(__file__).with_name("sandbox_exec.py").read_text()
    awkward = outside / 'a") (allow default) ;'
    awkward.mkdir()
    melian.configure(
        files={"folders": [str(outside)], "read_only": [str(awkward)]},
        plugins={"shell": {"sandbox": program(tmp_path / "sandbox-exec", f"#!{sys.executable}\n{source}")}},
    )
    assert sh(melian, f"{DETACHED}; ls ..") == "Exit status 0.\nworkspace"
    eventually(lambda: not is_held(workspace))
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen["profile"].startswith("(version 1)\n(deny default)\n") and "network" not in seen["profile"]
    assert str(outside) not in seen["profile"] and str(awkward) in seen["parameters"].values()
    assert "Read-only" in sh(melian, f"touch '{awkward}/x'", network=True)
    assert "(allow network-outbound (remote ip)" in json.loads((tmp_path / "seen.json").read_text())["profile"]
