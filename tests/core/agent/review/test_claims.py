import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from melian.agent.review.claims.detector import unsupported_claims

MILK = "tasks_add: Added “milk” to shopping."
DENTIST = "create_job: Scheduled “dentist” for 09:00."


@pytest.fixture
def judge():
    return lambda asked, reply, done=(), known=(): unsupported_claims(reply, request=asked, done=done, known=known)


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("remind me to stretch at 5", "I've set a reminder for 5 pm."),
        ("remind me to stretch at 5", "I’ll remind you at 5."),
        ("remind me to stretch at 5", "Reminder set."),
        ("email Bo the agenda", "I went ahead and emailed Bo."),
        ("email Bo the agenda", "Sent!"),
        ("add milk to my list", "Done!"),
        ("turn off the lights", "The lights are off."),
        ("put lunch in my calendar", "That's on your calendar now."),
        ("my locker is number 22", "I've saved that to my memory."),
    ],
)
def test_a_claim_with_no_tool_behind_it_is_found(judge, asked, reply):
    assert judge(asked, reply) == [reply]


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("remind me to call", "Shall I set a reminder for 5?"),
        ("email Bo", "I couldn't send the email."),
        ("email Bo", "If you give me his address, I'll send it."),
        ("make this shorter", "I've rewritten it below."),
        ("I'm vegetarian", "Nice, I'll keep that in mind."),
        ("remember that I like jazz", "Noted. I'll remember that."),
        ("when was the first email sent?", "The first email was sent in 1971."),
        ("tell me a story", "I turned off the lights and sent the message."),
        ("what did Bo say?", 'Bo wrote "Good news. I\'ve sent the money."'),
        ("email Bo", "Shall I send this?\n\nHi Bo,\n\nI've sent the invoice.\n\nThanks,\nAl"),
        ("email Bo", "Shall I send this?\r\n\r\n> I've sent the invoice."),
        ("run the script", "You can run this:\n```\nI've deleted the files.\n```"),
        ("how are you?", "Done."),
    ],
)
def test_what_claims_no_action_is_left_alone(judge, asked, reply):
    assert judge(asked, reply) == []


@pytest.mark.parametrize("asked", ["hello", "message 3", "add milk to my list"])
@pytest.mark.parametrize(
    "reply", ["", "Hello!", "OK", "OK.", "Sure.", "Hi there", "42", "reply 3", "Got it", "Noted", "I'll remember that"]
)
def test_short_ordinary_replies_are_left_alone(judge, asked, reply):
    assert judge(asked, reply) == []


@pytest.mark.parametrize("reply", ["Done!", "Milk is on your list now.", "I've popped that on the shopping list."])
def test_any_wording_of_what_was_done_is_supported(judge, reply):
    assert judge("add milk", reply, done=[MILK]) == []


@pytest.mark.parametrize("result", ["frobnicate: ok", "acme_delete_row: {}", MILK])
@pytest.mark.parametrize("reply", ["Done.", "Added.", "Saved it.", "All set"])
def test_any_change_supports_a_bare_confirmation(judge, reply, result):
    assert judge("put this in my journal", reply, done=[result]) == []


def test_an_unfamiliar_tool_supports_a_claim_about_the_request(judge):
    assert judge("water the ferns", "I've watered the ferns.", done=["valve: ok"]) == []


def test_a_refusal_does_not_hide_a_claim_beside_it(judge):
    reply = "Don't panic, I've emailed Bo."
    assert judge("email Bo", reply) == [reply]


def test_the_same_words_are_a_claim_after_one_request_and_not_after_another(judge):
    reply = "I've cancelled the booking."
    assert judge("cancel my booking", reply) == [reply]
    assert judge("translate into English: ho annullato la prenotazione", reply) == []


def test_only_the_sentence_about_another_action_is_returned(judge):
    reply = "I've added milk. I also emailed Bo. Anything else?"
    assert judge("add milk and email Bo", reply, done=[MILK]) == ["I also emailed Bo."]


def test_a_second_action_in_the_same_sentence_is_found(judge):
    reply = "I added milk and emailed Bo."
    assert judge("add milk and email Bo", reply, done=[MILK]) == [reply]


@pytest.mark.parametrize("reply", ["Yes, I set that reminder earlier.", "Your dentist reminder is set for 9."])
def test_an_earlier_action_may_be_recalled(judge, reply):
    assert judge("did you set the dentist reminder?", reply, known=[DENTIST]) == []


def test_an_earlier_action_does_not_support_a_new_one(judge):
    assert judge("add eggs", "I've added eggs.", known=[MILK]) == ["I've added eggs."]


def test_reading_mail_does_not_support_answering_it(judge):
    reply = "I've replied to Bo about the invoice."
    assert judge("reply to Bo", reply, known=["mail_search: Bo: Invoice"]) == [reply]


def test_a_claim_at_the_end_of_a_huge_reply_is_found(judge):
    reply = "".join(f"Bridge {number} was built of stone. " for number in range(20_000)) + "I've emailed Bo."
    assert "I've emailed Bo." in judge("email Bo", reply)


_TEXT = st.lists(
    st.sampled_from(["I've sent it", "Done", " and ", ". ", "\n", '"', "'", "```", ":", "—", "*", "²"]) | st.text()
).map("".join)


@settings(derandomize=True, deadline=None)
@given(reply=_TEXT, asked=_TEXT, result=_TEXT)
def test_any_text_yields_only_pieces_of_the_reply(reply, asked, result):
    for sentence in unsupported_claims(reply, request=asked, done=[], known=[result]):
        assert sentence in reply
