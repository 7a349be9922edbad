"""A plugin's state, as `melian status` has it."""

from tests.support.harness import eventually


def reaches(melian, plugin, state, **each_look):
    """Waits for the state, and gives its detail. `each_look` is how far the clock moves meanwhile."""

    def reached():
        if each_look:
            melian.clock.advance(**each_look)
        health = melian.data("status")["plugins"][plugin]
        return health["state"] == state and health

    return eventually(reached, f"{plugin} to be {state}")["detail"]
