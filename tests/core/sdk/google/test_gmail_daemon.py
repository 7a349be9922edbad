"""The mail plugin on a Gmail account, through the daemon."""

import re

import pytest

from melian.sdk.testing import Call
from tests.core.sdk.google.fake import DROP, Failure
from tests.plugins.email.servers import AUTHSERV_ID, letter, parsed, vouched
from tests.support.harness import eventually

SEND, HISTORY = "users.messages.send", "users.history.list"
ANA = "ana@example.org"


@pytest.fixture
def start(gmail, unstarted):
    def start(**tables):
        unstarted.configure(plugins={"email": {"accounts": [gmail.account()], **tables}})
        return unstarted.start()

    return start


@pytest.fixture
def listening(gmail, start):
    command(gmail, "An old command")
    daemon = start(channel={"owner": [gmail.address], "authserv_id": AUTHSERV_ID})
    eventually(lambda: gmail.called(HISTORY))
    return daemon


def command(gmail, text, subject="Melian", **headers):
    return gmail.deliver(vouched(letter(subject, text, sender=gmail.address, **headers)))


def sent(gmail, number):
    eventually(lambda: len(gmail.labelled("SENT")) >= number, f"{number} sent mails")
    return gmail.labelled("SENT")[number - 1]


def test_without_a_channel_or_a_watch_google_is_left_alone(gmail, start):
    start().settle()
    assert (gmail.calls, gmail.token_requests) == ([], [])


def test_an_approved_reply_whose_answer_is_lost_goes_once_in_its_thread(gmail, start):
    parent, daemon = gmail.deliver(letter("Rent")), start()
    assert "Rent" in daemon.call("email_list_unread")["result"]
    assert daemon.call("email_send", reply_to=1, body="Friday works.")["ok"]
    gmail.fail(SEND, DROP, done=True)
    assert daemon.call("email_approve_draft", draft_id=1)["ok"]
    daemon.call("email_approve_draft", draft_id=1)
    assert [message.thread for message in gmail.labelled("SENT")] == [parent.thread]


def test_a_command_is_answered_once_in_its_thread_and_old_mail_never(gmail, model, listening):
    gmail.expire_cursors()
    eventually(lambda: len(gmail.called("users.getProfile")) == 2, "a fresh start")
    gmail.fail(SEND, DROP, done=True)
    asked = command(gmail, "How are you?")
    assert sent(gmail, 1).thread == asked.thread
    eventually(lambda: listening.clock.advance(seconds=5) or gmail.called("users.messages.list"), "a look in Sent")
    listening.settle()
    assert (len(gmail.called(SEND)), len(model.requests)) == (1, 1)


def test_yes_answers_the_mail_that_it_replies_to_although_gmail_renamed_it(gmail, model, listening):
    for number in (1, 2):
        listening.call("email_send", to=ANA, subject=f"Draft {number}", body="Hello.")
    model.say(*(Call("email_approve_draft", {"draft_id": number}) for number in (1, 2)))

    def reply(to, text):
        key = to.header("Message-ID")
        command(gmail, text, "Re: Melian", in_reply_to=key, references=f"{to.header('References')} {key}")

    command(gmail, "Send my first email draft")
    first_question = sent(gmail, 1)
    reply(first_question, "Send the second email draft")
    assert "Draft 2" in sent(gmail, 2).text
    reply(first_question, "yes")
    sent(gmail, 4)
    assert [parsed(raw)["Subject"] for recipients, raw in gmail.sent() if recipients == [ANA]] == ["Draft 1"]


def test_polling_rests_as_long_as_a_429_asks_and_then_misses_nothing(gmail, listening):
    gmail.fail(HISTORY, Failure(429, "rateLimitExceeded", headers={"Retry-After": "900"}))
    eventually(lambda: not gmail.faults)
    listening.settle()
    gmail.calls.clear()
    command(gmail, "Still there?")
    listening.clock.advance(seconds=899)
    listening.settle()
    assert gmail.calls == []
    listening.clock.advance(seconds=2)
    assert sent(gmail, 1)


def test_an_expired_login_gives_one_notice_and_stops_the_polling(gmail, listening):
    gmail.revoke()
    (notice,) = listening.notices(1)
    assert re.search("expired.*`melian setup email`", notice)
    gmail.calls.clear()
    listening.clock.advance(hours=1)
    assert "melian setup email" in listening.call("email_list_unread")["result"]
    listening.settle()
    assert (gmail.calls, len(gmail.token_requests), listening.notices()) == ([], 2, [])
