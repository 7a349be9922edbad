import pytest

from tests.plugins.telegram.bot_api import OWNER, TOKEN, BotApi
from tests.support.harness import eventually


@pytest.fixture
def api(unstarted):
    with BotApi(unstarted.clock.now) as api:
        unstarted.configure(plugins={"telegram": {"token": TOKEN, "owner": OWNER, "api_base": api.url}})
        yield api
        unstarted.stop()


@pytest.fixture
def melian(probe, unstarted, api):
    unstarted.start()
    eventually(lambda: api.calls)
    return unstarted
