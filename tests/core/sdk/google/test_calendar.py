"""What Google Calendar needs beyond tests/plugins/calendar/test_contract.py."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk import ToolError
from melian_calendar.backends import google_events
from melian_calendar.events import Conflict, Details, Guest
from tests.core.sdk.google.fake import DROP
from tests.plugins.calendar.google_fake import field
from tests.plugins.calendar.servers import OWNER, Seed
from tests.plugins.calendar.test_contract import HOUR, LISBON, NEW_YORK, Client, at, mondays, starts, whole
from tests.support.harness import eventually

ANA, RUI = "ana@example.test", "rui@example.test"


@pytest.fixture
def client(google):
    with Client(google.account()) as opened:
        yield opened


@pytest.fixture
def daemon(google, unstarted):
    unstarted.configure(plugins={"calendar": {"accounts": {"home": google.account()}}})
    return unstarted.start()


def lunch(**more):
    return Seed("Lunch", at(14, 12), at(14, 13), **more)


def test_short_and_empty_pages_lose_no_calendar_and_no_event(google, client):
    google.add_calendar("Work")
    google.add(mondays())
    google.page_size, google.empty_pages = 1, True
    assert [calendar.name for calendar in client.calendars()] == ["Home", "Work"]
    assert len(client.january()) == 4


def test_guests_are_told_of_every_change(google, client):
    ref = client.add(Details("Lunch", at(14, 12), at(14, 13), guests=(Guest(ANA),)))
    client.change(ref, guests=(Guest(RUI),))
    client.delete(client.get(ref))
    expected = [("insert", ANA), ("patch", ANA), ("patch", RUI), ("delete", RUI)]
    assert google.notified == [(f"events.{method}", guest) for method, guest in expected]


def test_an_edit_sends_only_what_changed_and_names_its_version(google, client):
    google.add(lunch(guests={ANA: "accepted"}))
    (event,) = client.january()
    client.change(event.ref)
    client.change(event.ref, location="Tasca")
    assert [(call.arguments["body"], call.etag) for call in google.called("events.patch")] == [
        ({"location": "Tasca"}, event.version)
    ]


def test_an_edit_elsewhere_at_the_last_moment_is_not_overwritten(google, client):
    google.add(lunch())
    (event,) = client.january()
    get = google.events_get
    google.events_get = lambda call: (get(call), google.retitle("Lunch", "Theirs"))[0]
    with pytest.raises(Conflict):
        client.update(event, replace(event.details, title="Mine"))
    assert google.titles() == ["Theirs"]


def test_rooms_and_the_owner_are_not_guests_and_stay_invited(google, client):
    staying = [{"email": OWNER, "responseStatus": "accepted"}, {"email": "room@example.test", "resource": True}]
    google.add(lunch(), attendees=[*staying, {"email": ANA}])
    (event,) = client.january()
    assert event.details.guests == (Guest(ANA),)
    client.change(event.ref, guests=())
    assert [each["email"] for each in google.stored("Lunch")["attendees"]] == [OWNER, "room@example.test"]


def test_a_working_location_is_no_event(google, client):
    google.add(Seed("Office", date(2027, 1, 14), date(2027, 1, 15)), eventType="workingLocation")
    assert client.january() == []


def test_an_event_without_a_zone_or_a_title_is_in_the_calendars_zone(google, client):
    google.add(lunch(), summary=None, start={"timeZone": None}, end={"timeZone": None})
    (event,) = client.january()
    assert (event.details.title, event.details.start, event.details.start.tzinfo) == ("", at(14, 12), LISBON)


@pytest.mark.parametrize(("zone", "hour"), [(None, 9), (timezone(timedelta(hours=-3)), 13)], ids=["floating", "offset"])
def test_a_series_whose_zone_has_no_name_is_given_one(client, zone, hour):
    start = at(5, 9, 7, zone)
    ref = client.add(Details("Run", start, start + HOUR, repeats="FREQ=DAILY"))
    assert client.get(ref).details.start == at(5, hour, 7)


def test_a_skipped_date_stays_skipped_when_the_series_moves(google, client):
    google.add(mondays(skipped=(at(11, 9),)))
    ref = whole(client.january()[0])
    client.change(ref, start=at(4, 11, zone=NEW_YORK), end=at(4, 12, zone=NEW_YORK))
    assert starts(client.january()) == [at(day, 11, zone=NEW_YORK) for day in (4, 18, 25)]
    client.change(ref, start=date(2027, 1, 4), end=date(2027, 1, 5))
    assert starts(client.january()) == [date(2027, 1, day) for day in (4, 18, 25)]


@given(
    st.from_regex(
        r"(EXDATE|RDATE|RRULE)(;TZID=[\w/.]{0,9}|;VALUE=DATE)?:([0-9]{8}(T[0-9]{6}Z?)?[,/]?){0,3}", fullmatch=True
    )
)
def test_no_recurrence_line_breaks_a_move_or_is_lost(line):
    before, after = (Details("Gym", at(4, hour), at(4, hour + 1), repeats="FREQ=DAILY") for hour in (9, 11))
    item = {"start": field(before.start), "recurrence": [line]}
    patch = google_events.patch(item, before, after, google_events.Viewer(OWNER, LISBON, frozenset()))
    assert {each[:5] for each in patch.get("recurrence", [line])} == {line[:5]}


def test_the_end_of_repeating_leaves_one_event(google, client):
    google.add(mondays(skipped=(at(11, 9),)))
    client.change(whole(client.january()[0]), repeats="")
    assert starts(client.january()) == [at(4, 9)]


def test_what_is_not_the_owners_to_change_is_explained(google, client):
    google.add(lunch(organizer=ANA, guests={OWNER: "accepted"}))
    with pytest.raises(ToolError, match="organizer"):
        client.change(client.january()[0].ref, title="Mine")
    google.add_calendar("Holidays", writable=False)
    with pytest.raises(ToolError, match="that calendar"):
        client.create(client.backend.new_ref(client.calendar("Holidays"), "a" * 32), Details("X", at(1), at(2)))


def test_an_approved_event_whose_answer_is_lost_is_made_once_and_invites_once(google, daemon):
    draft = daemon.call("calendar_create_event", title="Viewing", start="Friday at 3pm", invite=[ANA])["result"]
    draft_id = re.search(r"\bc\d+\b", draft)[0]
    assert google.titles() == []
    google.fail("events.insert", DROP, done=True)
    for _ in range(2):
        daemon.call("calendar_approve_draft", draft_id=draft_id)
        daemon.clock.advance(minutes=1)
    assert (google.titles(), google.notified) == (["Viewing"], [("events.insert", ANA)])
    assert datetime.fromisoformat(google.stored("Viewing")["start"]["dateTime"]) == at(15, 15)
    assert "Viewing" in daemon.call("calendar_list_events", when="Friday")["result"]


def test_an_expired_login_gives_one_notice_and_one_try(google, daemon):
    eventually(lambda: google.calls)
    google.revoke()
    results = [daemon.call("calendar_list_events")["result"] for _ in range(3)]
    assert all("`melian setup calendar`" in result for result in results)
    (notice,) = daemon.notices(1)
    assert "expired" in notice
    assert len(google.token_requests) == 2
