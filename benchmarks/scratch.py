"""A real daemon in a home that is thrown away afterwards."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from melian.sdk.testing import ScriptedModel
from tests.support.harness import Spawned


@contextmanager
def scratch_daemon(model: ScriptedModel) -> Iterator[Spawned]:
    with tempfile.TemporaryDirectory(prefix="melian-") as folder:
        daemon = Spawned(Path(folder) / "home", model)
        try:
            yield daemon
        finally:
            daemon.stop()
