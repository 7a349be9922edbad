import os
import subprocess

import pytest

from tests.support.harness import MELIAN, PATIENCE, InProcess


@pytest.fixture
def cli(root):
    """The real command, for the test's home or another."""

    def run(*arguments, home=root, cwd=None):
        environment = os.environ | {"MELIAN_HOME": str(home)}
        command = [MELIAN, *map(str, arguments)]
        return subprocess.run(
            command, env=environment, cwd=cwd, input="", capture_output=True, text=True, timeout=PATIENCE * 5
        )

    return run


@pytest.fixture
def elsewhere(root):
    return root.with_name("second")


@pytest.fixture
def start_elsewhere(elsewhere, model):
    """Starts a daemon in the second home, on the settings that are there."""
    daemons = []

    def start(now):
        settings = (elsewhere / "config.toml").read_bytes()
        daemons.append(daemon := InProcess(elsewhere, model))
        daemon.write_config(settings)
        daemon.clock.set(now)
        return daemon.start()

    yield start
    for daemon in daemons:
        daemon.stop()
