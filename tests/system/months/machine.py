"""The owner's computer: the daemon in a process of its own, with its own HOME and temporary folder."""

import os
import select
import subprocess
import sys
from pathlib import Path

from melian.config.home import model_cache
from tests.support.harness import PATIENCE, Spawned, eventually

_BUSY = """SELECT 1 FROM turns WHERE state != 'done' AND state = 'queued'
    UNION ALL SELECT 1 FROM job_run WHERE status = 'pending'"""


class Machine(Spawned):
    def __init__(self, folder, model, now):
        super().__init__(folder / "home", model)
        self.now = now
        self.user, self.temporary = folder / "user", folder / "tmp"
        self.user.mkdir()
        self.temporary.mkdir()
        self.configure(memory={"learn": True}, backup={"daily": True})

    @property
    def environment(self):
        return {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "LANG": "C.UTF-8",
            "HOME": str(self.user),
            "TMPDIR": str(self.temporary),
            "HF_HOME": str(model_cache().parent.parent),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "MELIAN_LOCAL_SERVERS": "",
            "MELIAN_HOME": str(self.home.root),
        }

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.system.months.host", self.now.isoformat()],
            cwd=Path(__file__).parents[3],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        line = self.process.stderr.readline()
        assert "is running" in line, line + self.process.stderr.read()
        return self

    def move(self, to, *, thoroughly=False):
        """Set the clock, and wait for the loops that this wakes. `thoroughly` includes backups and embedding."""
        self.now = to
        print(to.isoformat(), thoroughly, file=self.process.stdin, flush=True)
        assert select.select([self.process.stdout], [], [], PATIENCE * 10)[0], f"the daemon hangs at {to}"
        busy = self.process.stdout.readline()
        assert busy, self.process.stderr.read()
        assert not busy.strip(), f"{busy.strip()} never came to rest at {to}"

    def finish_jobs(self):
        eventually(lambda: not self.sql(_BUSY), f"the jobs of {self.now} to finish")
