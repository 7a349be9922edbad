"""iCalendar that strays from the standard is still shown, with any doubt named."""

from datetime import date

import pytest

from melian_calendar.backends.ical import Item, Unreadable
from melian_calendar.backends.ical_people import Owner
from melian_calendar.events import Ref
from tests.plugins.calendar.owner import NEW_YORK, at

NINE = "DTSTART:20270111T090000Z"


def read(*lines, before=(), month=1):
    event = ["BEGIN:VEVENT", "UID:1", *lines, "END:VEVENT"]
    text = "\r\n".join(["BEGIN:VCALENDAR", *before, *event, "END:VCALENDAR", ""])
    return Item(Ref("", ""), "", text.encode(), Owner([])).between(at(1, month=month), at(1, month=4))


def seen(events):
    return sorted(event.details.start for event in events), {doubt for event in events for doubt in event.doubts}


@pytest.mark.parametrize(
    ("lines", "starts"),
    [
        ([NINE, "RRULE:"], [at(11, 9)]),
        ([NINE, "RRULE: ", "EXDATE:", "RDATE:", "RECURRENCE-ID:"], [at(11, 9)]),
        ([NINE, NINE], [at(11, 9)]),
        ([NINE, "RRULE:FREQ=WEEKLY;COUNT=2;BYDAY=MO, WE"], [at(11, 9), at(13, 9)]),
        ([NINE, "RRULE:freq=weekly; count=2; byday=mo,we,;"], [at(11, 9), at(13, 9)]),
        ([NINE, "RRULE:FREQ=DAILY;COUNT=2;BYDAY=;X-NAME=a"], [at(11, 9), at(12, 9)]),
        ([NINE, "RRULE:RSCALE=GREGORIAN;FREQ=MONTHLY;COUNT=2"], [at(11, 9), at(11, 9, month=2)]),
        ([NINE, "RRULE:RSCALE=HEBREW;FREQ=WEEKLY;COUNT=2"], [at(11, 9), at(18, 9)]),
        (["DTSTART;VALUE=DATE:20120229", "RRULE:RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=FORWARD"], [date(2027, 3, 1)]),
        (["DTSTART;VALUE=DATE:20120229", "RRULE:RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=BACKWARD"], [date(2027, 2, 28)]),
        (
            ["DTSTART;VALUE=DATE:20270130", "RRULE:RSCALE=GREGORIAN;FREQ=MONTHLY;SKIP=BACKWARD"],
            [date(2027, 1, 30), date(2027, 2, 28), date(2027, 3, 30)],
        ),
    ],
)
def test_a_slip_with_one_meaning_is_read_without_a_doubt(lines, starts):
    assert seen(read(*lines)) == (starts, set())


@pytest.mark.parametrize(
    ("lines", "starts", "doubt"),
    [
        (["DTSTART;VALUE=DATE:20130210", "RRULE:RSCALE=CHINESE;FREQ=YEARLY"], [date(2027, 2, 10)], "day may be wrong"),
        ([NINE, "RRULE:RSCALE=HEBREW;FREQ=YEARLY;BYMONTH=5L;BYMONTHDAY=8"], [at(11, 9)], "day may be wrong"),
        ([NINE, "RRULE:FREQ=SOMETIMES"], [at(11, 9)], "later dates are missing"),
        ([NINE, "RRULE:FREQ=YEARLY;UNTL=20300101"], [at(11, 9)], "part of its repeat"),
        ([NINE, "RRULE:FREQ=YEARLY;COUNT=2", "EXDATE:someday"], [at(11, 9)], "may have been cancelled"),
        ([NINE, "RRULE:FREQ=YEARLY;COUNT=-1"], [at(11, 9)], "part of its repeat"),
        ([NINE, "DTEND:later"], [at(11, 9)], "its end"),
        (["DTSTART;TZID=Nowhere:20270111T090000"], [at(11, 9, zone=None)], "hour may be wrong"),
    ],
)
def test_what_cannot_be_read_is_named_beside_the_event(lines, starts, doubt):
    found, (named,) = seen(read(*lines))
    assert found == starts and doubt in named


def test_a_lost_repeat_is_not_passed_over_in_a_later_span():
    with pytest.raises(Unreadable):
        read(NINE, "RRULE:FREQ=SOMETIMES", month=2)


def test_the_calendars_own_zone_places_bare_times_and_keeps_a_series_on_its_clock():
    zone = ["X-WR-TIMEZONE:America/New_York"]
    bare = ["DTSTART:20270111T090000", "RRULE:FREQ=DAILY;COUNT=2", "EXDATE:20270112T090000"]
    assert seen(read(*bare, before=zone)) == ([at(11, 9, zone=NEW_YORK)], set())
    across_a_clock_change = read("DTSTART:20270308T140000Z", "RRULE:FREQ=WEEKLY;COUNT=2", before=zone)
    assert seen(across_a_clock_change)[0] == [at(day, 9, month=3, zone=NEW_YORK) for day in (8, 15)]
    assert seen(read(NINE, before=zone))[0] == [at(11, 9)]
    assert seen(read("DTSTART;TZID=Europe/Lisbon:20270111T090000", before=zone))[0] == [at(11, 9)]


def test_such_events_are_listed_from_a_server_and_an_edit_keeps_their_hour(radicale, owner):
    zone = ["X-WR-TIMEZONE:America/New_York"]
    radicale.add_lines("SUMMARY:Call", "DTSTART:20270114T090000", "DTEND:20270114T100000", before=zone)
    assert owner.listed("tomorrow")[1:] == ["- 14:00–15:00 (09:00 in America/New_York): Call"]
    owner.do("update", event=owner.id_on("tomorrow"), title="Talk")
    assert owner.listed("tomorrow")[1:] == ["- 14:00–15:00 (09:00 in America/New_York): Talk"]


def test_an_event_with_a_doubt_shows_it_and_is_not_rewritten(radicale, relay, owner):
    radicale.add_lines("SUMMARY:New Year", "DTSTART;VALUE=DATE:20260114", "RRULE:FREQ=YEARLY")
    # Radicale itself refuses RSCALE.
    relay.after = lambda _, answer: (*answer[:2], answer[2].replace(b"RRULE:", b"RRULE:RSCALE=CHINESE;"))
    assert owner.listed("tomorrow")[1].endswith("so the day may be wrong)")
    draft, _ = owner.draft("update", event=owner.id_on("tomorrow"), title="Spring Festival")
    assert "could spoil it" in owner.approve(draft)["result"]
    assert radicale.titles() == ["New Year"]
