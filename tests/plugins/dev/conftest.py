import json

import pytest

# The prompt is a script for it to run, so each test says how its Claude Code behaves.
STAND_IN = '#!/bin/sh\nprintf "%s\\n" "$@" > arguments\ncat > prompt\n. ./prompt\n'


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    home = tmp_path / "user"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def stand_in(tmp_path):
    program = tmp_path / "programs" / "claude"
    program.parent.mkdir()
    program.write_text(STAND_IN)
    program.chmod(0o755)
    return program


@pytest.fixture
def prints():
    """A script that prints a result object, as the CLI's reference describes it."""

    def script(**fields):
        usual = {"type": "result", "subtype": "success", "is_error": False, "num_turns": 3, "total_cost_usd": 0.123}
        return f"printf '%s\\n' '{json.dumps(usual | fields)}'"

    return script
