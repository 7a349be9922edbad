import pytest

from tests.plugins.lights.govee_fake import GoveeCloud
from tests.plugins.lights.owner import started
from tests.plugins.lights.wiz_fake import Network


@pytest.fixture
def network():
    with Network() as network:
        yield network


@pytest.fixture
def cloud():
    with GoveeCloud() as cloud:
        yield cloud


@pytest.fixture
def melian(network, cloud, unstarted):
    unstarted.configure(plugins={"wiz": network.settings | {"timeout_seconds": 30}, "govee": cloud.settings})
    return started(unstarted)
