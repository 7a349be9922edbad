from contextlib import closing

import pytest

from tests.core.web.api.api import Api


@pytest.fixture
def api(probe, melian):
    with closing(Api(melian)) as client:
        yield client
