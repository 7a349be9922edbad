import threading
from contextlib import closing

import pytest
import trustme

from melian.sdk.testing import Call
from tests.plugins.calendar.owner import Owner, at
from tests.plugins.calendar.relay import DROP
from tests.plugins.calendar.servers import PASSWORD, Radicale, Seed, running_radicale
from tests.support.harness import eventually


def test_a_wrong_password_is_tried_once_told_once_and_leaves_other_accounts_working(radicale, relay, start):
    radicale.add(Seed("Dentist", at(14, 15), at(14, 16)))
    owner = start(home={"password": "wrong horse"}, others={"work": radicale.account()})
    (notice,) = owner.daemon.notices(1)
    assert '"home"' in notice and "melian setup calendar" in notice and "horse" not in notice
    for _ in range(3):
        *events, warning = owner.listed("tomorrow")
        assert events[1:] == ["- 15:00–16:00: Dentist"] and warning == f"This may be incomplete. {notice}"
        owner.daemon.clock.advance(hours=1)
    assert "may be incomplete" in owner.use("find_free_time")
    owner.daemon.settle()
    assert (len(relay.requests), owner.daemon.notices()) == (1, [])


def test_a_password_that_is_revoked_later_stops_the_tools_trying(relay, owner):
    owner.listed("today")
    relay.requests.clear()
    relay.before = lambda _: (401, {}, b"")
    for _ in range(3):
        assert "refused the user name or password" in owner.refused("list_events")
    assert (len(relay.requests), len(owner.daemon.notices(1))) == (1, 1)


def test_a_server_that_is_down_is_told_once_and_used_again_when_it_is_back(relay, start):
    relay.before = lambda _: DROP
    owner, notices = start(), []
    for tries in range(1, 6):
        eventually(lambda tries=tries: len(relay.requests) == tries)
        assert "is not working" in owner.refused("list_events")
        notices += owner.daemon.notices(int(tries == 3))  # the third pause begins only once the notice is stored
        owner.daemon.settle()
        assert len(relay.requests) == tries
        relay.before = lambda _, back=tries == 5: None if back else DROP
        owner.daemon.clock.advance(seconds=5 * 2 ** (tries - 1))
    assert ["keep trying" in notice for notice in notices + owner.daemon.notices()] == [True]
    assert owner.listed("today") == ["Nothing is in the calendar for Wed 13 Jan."]


def test_a_server_that_asks_for_a_pause_gets_it(relay, owner):
    owner.listed("today")
    relay.before = lambda _: (429, {"Retry-After": "120"}, b"")
    assert "busy" in owner.refused("list_events")
    relay.before = lambda _: None
    owner.daemon.clock.advance(seconds=119)
    owner.refused("list_events")
    owner.daemon.clock.advance(seconds=1)
    owner.use("list_events")


def test_a_clock_that_is_set_back_does_not_lengthen_a_pause(relay, owner):
    owner.listed("today")
    relay.before = lambda _: DROP
    owner.refused("list_events")
    relay.before = lambda _: None
    owner.daemon.clock.advance(days=-1)
    assert owner.listed("today") == ["Nothing is in the calendar for Tue 12 Jan."]


def test_a_certificate_is_refused_until_its_authority_is_named(tmp_path, unstarted, model):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    with running_radicale(tmp_path, tmp_path / "server.pem") as url, closing(Radicale(url, tmp_path)) as server:
        owner = Owner(unstarted, model, {"home": server.account()})
        (notice,) = owner.daemon.notices(1)
        assert "is not trusted" in notice and "ca_file" in notice
        unstarted.configure(plugins={"calendar": {"accounts": {"home": {"ca_file": str(tmp_path / "ca.pem")}}}})
        assert owner.listed("today") == ["Nothing is in the calendar for Wed 13 Jan."]


def test_a_broken_event_or_calendar_is_mentioned_and_hides_nothing_else(radicale, relay, start):
    radicale.add_calendar("Work")
    radicale.add_broken(at(14))
    radicale.add(Seed("Dentist", at(14, 15), at(14, 16)))
    relay.before = lambda request: "own-1" in request.path and (403, {}, b"")
    *events, warning = start().listed("tomorrow")
    assert events[1:] == ["- 15:00–16:00: Dentist"] and "1 damaged event" in warning and "HTTP 403" in warning


@pytest.mark.parametrize(
    ("verb", "args", "left"),
    [
        ("create", {"title": "New", "start": "Friday"}, ["Lunch", "New"]),
        ("update", {"title": "New"}, ["New"]),
        ("delete", {}, []),
    ],
)
def test_a_write_whose_answer_is_lost_is_found_and_not_repeated(radicale, relay, owner, verb, args, left):
    radicale.add(Seed("Lunch", at(14, 12), at(14, 13)))
    draft, _ = owner.draft(verb, **args, **({} if verb == "create" else {"event": owner.id_on("tomorrow")}))
    relay.after = lambda request, _: request in relay.writes and DROP
    assert owner.approve(draft)["ok"]
    assert (radicale.titles(), len(relay.writes)) == (left, 1)


@pytest.mark.parametrize("arrived", [True, False])
def test_an_unknown_outcome_is_admitted_and_another_yes_ends_with_one_event(radicale, relay, owner, arrived):
    draft, _ = owner.draft("create", title="Lunch", start="Friday")
    setattr(relay, "after" if arrived else "before", lambda *_: relay.writes and DROP)
    assert "Outcome unknown" in owner.approve(draft)["result"]
    assert "may have been carried out" in owner.refused("reject_draft", draft_id=draft)
    relay.before = relay.after = lambda *_: None
    owner.daemon.clock.advance(minutes=1)
    assert owner.approve(draft)["ok"]
    assert (radicale.titles(), len(relay.writes)) == (["Lunch"], 1 if arrived else 2)


def test_a_refused_write_leaves_the_draft_open(radicale, relay, owner):
    draft, _ = owner.draft("create", title="Lunch", start="Friday")
    relay.before = lambda request: request.command == "PUT" and (507, {}, b"")
    assert "the account is full" in owner.approve(draft)["result"]
    assert "Discarded" in owner.use("reject_draft", draft_id=draft)


def test_a_kill_during_a_write_ends_with_one_event_and_says_so(radicale, relay, spawned, model):
    owner = Owner(spawned, model, {"home": radicale.account() | {"url": relay.url}})
    draft, _ = owner.draft("create", title="Lunch", start="Friday")
    model.say(Call("calendar_approve_draft", {"draft_id": draft}))
    spawned.ask("book it")
    killed = threading.Event()
    relay.after = lambda request, _: request.command == "PUT" and killed.wait(60) and DROP
    with spawned.connect() as connection:
        connection.send("ask", text="yes")
        eventually(lambda: relay.writes and "END:VCALENDAR" in radicale.text())
        spawned.kill()
    killed.set()
    spawned.start()
    eventually(lambda: "Added “Lunch”" in (model.requests[-1]["messages"][-1]["content"] or ""), "the recovered result")
    assert (radicale.titles(), len(relay.writes)) == (["Lunch"], 1)


def test_the_wizard_asks_again_after_a_wrong_password_and_keeps_the_secret_out_of_the_settings(radicale, spawned):
    radicale.add_calendar("Work")
    login = [radicale.url, radicale.user]
    answers = [
        "2",
        "",
        *login,
        "wrong horse",
        "y",
        "",
        "",
        PASSWORD,
        "sam at home",
        "sam@example.test",
        "2",
        "soon",
        "8:30 to 6",
        "y",
        "",
    ]
    result = spawned.cli("setup", "calendar", input="\n".join([*answers, ""]))
    said = result.stdout + result.stderr
    assert result.returncode == 0, said
    assert "caldav.fastmail.com/dav/" in said and "refused the user name" in said and "Calendars: Home, Work" in said
    assert "horse" not in spawned.home.config.read_text()
    assert "Add to the calendar “Work”" in spawned.call("calendar_create_event", title="x", start="Friday")["result"]
    assert "08:30–18:00" in spawned.call("calendar_find_free_time")["result"]
    assert "morning briefing" in spawned.call("list_jobs")["result"]


def test_a_wizard_that_cannot_connect_changes_nothing(radicale, spawned):
    before = spawned.home.config.read_text()
    answers = ["4", "", "my server", "ftp://x", radicale.account("down")["url"], "sam", PASSWORD, "no.pem", "", "n", ""]
    result = spawned.cli("setup", "calendar", input="\n".join(answers))
    assert result.returncode != 0 and "did not answer" in result.stdout + result.stderr
    assert spawned.home.config.read_text() == before and not list(spawned.home.secrets.glob("calendar*"))


def test_a_kill_before_the_write_leaves_no_doubt(radicale, relay, spawned, model):
    owner = Owner(spawned, model, {"home": radicale.account() | {"url": relay.url}})
    draft, _ = owner.draft("create", title="Lunch", start="Friday")
    approving = {"name": "calendar_approve_draft", "args": {"draft_id": draft}, "id": "a"}
    looking, killed = threading.Event(), threading.Event()
    relay.before = lambda _: looking.set() or (killed.wait(60) and None)
    with spawned.connect() as connection:
        connection.send("call", **approving)
        assert looking.wait(60)
        spawned.kill()
    killed.set()
    assert "The calendar is unchanged" in spawned.start().request("call", **approving).text
    assert radicale.titles() == []
