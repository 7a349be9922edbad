"""Most tests share one daemon and its Chromium, and each has a fresh context."""

import shutil
import tempfile
from pathlib import Path

import pytest

from melian.sdk.network import addresses
from melian.sdk.testing import ScriptedModel
from tests.plugins.browser.site import Site
from tests.support.harness import InProcess


@pytest.fixture(autouse=True)
def no_calling_home(monkeypatch):
    """Chromium has no way out but the proxy, and the proxy looks up every name."""
    names = set()

    async def look_up(host):
        names.add(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(addresses, "look_up", look_up)
    yield
    assert names <= {"localhost"}


@pytest.fixture(scope="session")
def shared():
    folder = Path(tempfile.mkdtemp(prefix="melian-"))
    with Site() as site, Site() as partner, ScriptedModel() as model:
        daemon = InProcess(folder / "home", model)
        browser = {"allow_hosts": [site.host, partner.host], "post_hosts": [partner.host], "download_mb": 1}
        daemon.configure(plugins={"browser": browser})
        yield daemon.start(), model, site, partner
        daemon.stop()
    shutil.rmtree(folder)


@pytest.fixture
def owner(shared):
    daemon, model, site, partner = shared
    daemon.ask("/new")
    model.requests.clear()
    site.visits.clear()
    partner.visits.clear()
    return daemon


@pytest.fixture
def script(shared):
    yield shared[1]
    left = list(shared[1]._script)
    shared[1]._script.clear()
    assert not left


@pytest.fixture
def site(shared):
    return shared[2]


@pytest.fixture
def partner(shared):
    """A second allowed site, which is also in post_hosts."""
    return shared[3]


@pytest.fixture
def private():
    """A site that is not allowed."""
    with Site({"/": "The router's settings"}) as forbidden:
        yield forbidden


@pytest.fixture
def visit(owner, site):
    """Opens this HTML as the owner, and returns the snapshot."""

    def open_page(content):
        result = owner.call("browser_open", url=site.page(content))
        assert result["ok"], result
        return result["result"]

    return open_page
