"""A write that fails after the deed is done must not repeat the deed, or hide it."""

from melian.sdk.testing import Call
from tests.support.harness import eventually
from tests.system.abuse.mishaps import refusing


def test_a_result_that_could_not_be_saved_is_still_known_afterwards(melian, model):
    model.say(Call("tasks_add", {"title": "Milk"}), "There.")
    with refusing(melian, "INSERT ON messages WHEN new.role = 'tool'"):
        assert "is saved" in melian.ask("we need milk, note it", id="a").error
    melian.clock.advance(minutes=1)
    reply = melian.ask("we need milk, note it", id="a")
    assert (reply.text, reply.results[0]["ok"]) == ("There.", True)
    assert len(melian.command("tasks", "list")) == 1


def test_a_reminder_is_shown_once_though_that_cannot_be_noted(melian):
    melian.call("create_job", when="in 1 minute", prompt="stretch")
    with refusing(melian, "DELETE ON outbox"), melian.connect() as listener:
        listener.send("listen").until("listening")
        melian.clock.advance(minutes=1)
        listener.until("delivery")
        assert melian.notices() == []
    assert melian.notices() == []
    assert melian.sql("SELECT * FROM outbox") == []


def test_a_streamed_reply_is_whole_and_not_shown_again_though_that_cannot_be_noted(melian):
    with refusing(melian, "DELETE ON outbox"):
        reply = melian.ask("hello")
    assert (reply.text, reply.error, melian.notices()) == ("OK.", "", [])
    eventually(lambda: not melian.sql("SELECT * FROM outbox"))
