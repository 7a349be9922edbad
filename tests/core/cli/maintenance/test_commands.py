import json
import os
import queue
import subprocess
import sys
import threading
from datetime import date
from pathlib import Path

import pytest

from tests.support.harness import MELIAN, PATIENCE, install_offline


def test_usage_is_by_day_and_model(spawned, cli):
    assert "No model was called" in cli("usage").stdout
    for _ in range(3):
        spawned.ask("hello")
    spawned.sql("UPDATE usage SET time = (SELECT min(time) FROM usage) - 86400 * iif(id = 1, 5, 0), cost = 0.25")
    spawned.sql("UPDATE usage SET model = 'old' WHERE id = 1")
    old, new = json.loads(cli("usage", "--json").stdout)
    assert [(row["model"], row["calls"], row["cost"]) for row in (old, new)] == [
        ("old", 1, 0.25),
        ("openai/small", 2, 0.5),
    ]
    assert date.fromisoformat(old["day"]) < date.fromisoformat(new["day"])
    total = cli("usage").stdout.splitlines()[-1].split()
    assert (total[:3], total[-1]) == (["Total", "all", "3"], "$0.7500")
    assert "old" not in cli("usage", "--days", "2").stdout


def test_logs_are_readable_and_followed_through_rotation(spawned):
    spawned.start().stop()
    assert [line.split()[2:] for line in spawned.cli("logs", "-n", "2").stdout.splitlines()][-1] == ["info", "stopped"]
    path, lines = spawned.home.logs / "melian.log", queue.Queue()
    with subprocess.Popen(
        [MELIAN, "logs", "-f", "-n1"], env=spawned.environment, stdout=subprocess.PIPE, text=True
    ) as tail:
        threading.Thread(target=lambda: [lines.put(line) for line in tail.stdout], daemon=True).start()
        try:
            assert "stopped" in lines.get(timeout=PATIENCE)
            with path.open("a") as file:
                file.write("last of the \x1b[2Jold\n")
            path.rename(f"{path}.1")
            path.write_text("first of the new\n")
            assert [lines.get(timeout=PATIENCE) for _ in range(2)] == ["last of the [2Jold\n", "first of the new\n"]
        finally:
            tail.terminate()


def test_bash_completes_commands_and_options():
    script = """eval "$(melian completion bash)"
    for line in "melian doc" "melian import --dry"; do
        COMP_WORDS=($line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _melian_completion melian; echo "${COMPREPLY[@]}"
    done"""
    environment = os.environ | {"PATH": f"{Path(MELIAN).parent}:{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert result.stdout.split() == ["doctor", "--dry-run"], result.stderr


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_scripts_ask_what_the_command_answers(cli, monkeypatch, shell):
    assert f"_MELIAN_COMPLETE=complete_{shell}" in cli("completion", shell).stdout
    monkeypatch.setenv("_MELIAN_COMPLETE", f"complete_{shell}")
    monkeypatch.setenv("_TYPER_COMPLETE_ARGS", "melian rest")
    monkeypatch.setenv("_TYPER_COMPLETE_FISH_ACTION", "get-args")
    assert "restore" in cli().stdout


def test_a_new_plugin_installs_and_its_tests_pass_on_a_real_daemon(cli, tmp_path):
    assert cli("plugin", "new", "Bus-Times", cwd=tmp_path).returncode == 0
    package, site = tmp_path / "melian-bus-times", tmp_path / "site"
    assert {path.name for path in package.glob("melian_bus_times/*")} == {"__init__.py", "plugin.py", "settings.py"}
    install_offline(package, site)
    environment = os.environ | {"PYTHONPATH": str(site)}
    tests = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=package, env=environment, capture_output=True, text=True
    )
    assert "3 passed" in tests.stdout, tests.stdout
    for name, status in (("bus_times", 1), ("email", 2), ("doctor", 2), ("../up", 2)):
        assert cli("plugin", "new", name, cwd=tmp_path).returncode == status


def test_a_tilde_that_names_no_user_is_part_of_the_name(cli, tmp_path):
    assert cli("plugin", "new", "buses", "--folder", "~no-such-user", cwd=tmp_path).returncode == 0
    assert (tmp_path / "~no-such-user/pyproject.toml").is_file()


def test_a_path_that_cannot_be_used_is_named_in_plain_words(cli, tmp_path):
    (tmp_path / "file").touch()
    result = cli("plugin", "new", "bees", "--folder", tmp_path / "file/bees")
    assert result.returncode == 1
    assert result.stderr.startswith(f"Cannot use {tmp_path}/file/bees: Not a directory.")
