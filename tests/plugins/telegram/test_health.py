from tests.plugins.telegram.bot_api import TOKEN
from tests.support.health import reaches


def test_a_wrong_token_shows_until_it_is_changed(unstarted, api):
    unstarted.configure(plugins={"telegram": {"token": "123456:wrong-token"}})
    melian = unstarted.start()
    detail = reaches(melian, "telegram", "needs login")
    assert "melian setup telegram" in detail and "wrong-token" not in detail
    melian.configure(plugins={"telegram": {"token": TOKEN}})
    reaches(melian, "telegram", "running")


def test_a_second_poller_shows_until_it_has_stopped(unstarted, api):
    api.faults["getUpdates"] = [(409, {"description": "Conflict: terminated by other getUpdates request"})]
    melian = unstarted.start()
    assert "another program" in reaches(melian, "telegram", "retrying")

    reaches(melian, "telegram", "running", seconds=0.1)
