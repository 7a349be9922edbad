import shutil
import tempfile
from pathlib import Path

import pytest

from melian.sdk.testing import ScriptedModel
from tests.plugins.email.servers import mail, mail_provider
from tests.support.harness import InProcess

__all__ = ["mail", "mail_provider"]


@pytest.fixture(scope="module")
def shared():
    """One daemon, for tests that only call tools by hand."""
    folder = Path(tempfile.mkdtemp(prefix="melian-"))
    with ScriptedModel() as model:
        daemon = InProcess(folder / "home", model).start()
        yield daemon
        daemon.stop()
    shutil.rmtree(folder)


@pytest.fixture
def make(shared):
    """Gives the new file's path, and what the tool said."""

    def make(format, content, name="Report"):
        result = shared.call("create_document", name=name, format=format, content=content)
        assert result["ok"], result["result"]
        return shared.home.workspace / result["files"][0], result["result"]

    return make
