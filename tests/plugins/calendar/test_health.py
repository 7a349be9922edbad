from tests.plugins.calendar.relay import DROP
from tests.support.health import reaches


def test_the_account_whose_password_is_refused_is_named(radicale, relay, start):
    owner = start(home={"password": "wrong horse"}, others={"work": radicale.account()})
    owner.listed("today")
    detail = reaches(owner.daemon, "calendar", "needs login")
    assert '"home"' in detail and '"work"' not in detail and "melian setup calendar" in detail
    assert len(relay.requests) == 1


def test_a_server_that_goes_down_shows_until_it_is_back(relay, owner):
    reaches(owner.daemon, "calendar", "running")
    relay.before = lambda _: DROP
    owner.refused("list_events")
    assert "did not answer" in reaches(owner.daemon, "calendar", "retrying")
    relay.before = lambda _: None
    reaches(owner.daemon, "calendar", "running", seconds=5)
