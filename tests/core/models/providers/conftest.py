from contextlib import ExitStack

import pytest


@pytest.fixture
def use(melian):
    """Starts stand-ins, and makes them the light tier, in this order."""
    with ExitStack() as stack:

        def use(*providers, **settings):
            backends = [stack.enter_context(provider).backend(**settings) for provider in providers]
            melian.configure(models={"light": backends}, routing={"pick": "first", "escalate": False})
            melian.data("status")  # a request has the daemon read its settings
            return providers if len(providers) > 1 else providers[0]

        yield use
