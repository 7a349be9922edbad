"""One errand across the plugins: a phone, real mail and calendar servers, and one yes."""

import re
from datetime import timedelta

from melian.sdk.testing import Call
from tests.plugins.calendar.servers import Seed, radicale, radicale_process
from tests.plugins.email.servers import letter, mail, mail_provider, parsed
from tests.plugins.imessage.mac import Mac
from tests.support.harness import START, eventually, offered

__all__ = ["mail", "mail_provider", "radicale", "radicale_process"]


def results(request, count):
    return [message["content"] for message in request["messages"][-count:]]


def test_the_owner_asks_from_a_phone_sees_what_will_be_sent_and_says_yes(unstarted, model, mail, radicale, tmp_path):
    tomorrow = START + timedelta(days=1)
    radicale.add(Seed("Dentist", tomorrow, tomorrow + timedelta(hours=1)))
    from_the_landlord = {
        "sender": "Ana Reis <ana@example.org>",
        "to": mail.address,
        "message_id": "<boiler@example.org>",
    }
    mail.deliver(letter("Boiler visit", "Would Friday at 10 suit you?", **from_the_landlord))
    unstarted.configure(
        plugins={
            "email": {"accounts": [mail.account()]},
            "calendar": {"accounts": {"home": radicale.account()}},
            "contacts": {"aliases": {"landlord": "ana@example.org"}},
        }
    )
    found = {}

    def read_her_mail(request):
        found["events"], listing = results(request, 2)
        found["mail"] = re.search(r"#(\d+)", listing)[1]
        return Call("email_read", {"mail_id": found["mail"]})

    def put_both_to_the_owner(request):
        reply, event = (re.search(r"[Dd]raft ([a-z]?\d+)", text)[1] for text in results(request, 2))
        return [Call("email_approve_draft", {"draft_id": reply}), Call("calendar_approve_draft", {"draft_id": event})]

    with Mac(tmp_path, unstarted) as mac:
        melian = unstarted.start()
        model.say(
            [Call("calendar_list_events", {"when": "tomorrow"}), Call("email_search", {"sender": "the landlord"})],
            read_her_mail,
            "You have the **dentist** at 10. Ana asks whether Friday at 10 suits you.",
        )
        mac.owner_texts("what's on tomorrow, and did the landlord answer?")
        assert mac.next_reply() == "You have the dentist at 10. Ana asks whether Friday at 10 suits you."
        assert {"calendar_list_events", "email_search"} <= set(offered(model.requests[0]))
        assert "Dentist" in found["events"]
        assert "Would Friday at 10 suit you?" in results(model.requests[-1], 1)[0]

        drafts = [
            Call("email_send", {"reply_to": found["mail"], "body": "Friday works. See you at 10."}),
            Call("calendar_create_event", {"title": "Boiler visit", "start": "Friday at 10am"}),
        ]
        model.say(drafts, put_both_to_the_owner, "I've replied to Ana and added the boiler visit to your calendar.")
        melian.clock.advance(minutes=1)
        mac.owner_texts("tell her Friday works and put it in the calendar")
        question = mac.next_reply()
        assert {"calendar_create_event", "email_send"} <= set(offered(model.requests[3]))
        assert all(
            part in question
            for part in ("ana@example.org", "Re: Boiler visit", "Friday works. See you at 10.", "15 Jan")
        )
        assert (mail.sent(), radicale.titles()) == ([], ["Dentist"])

        eventually(lambda: melian.sql("SELECT 1 FROM last_shown WHERE approval IS NOT NULL"))
        melian.clock.advance(minutes=1)
        mac.owner_texts("yes")
        done = mac.next_reply()
        assert done.startswith("I've replied to Ana")
        assert done.count("✓") == 2
        melian.restart()
        melian.settle()
        assert len(mac.replies()) == 3
        melian.stop()

    ((recipients, raw),) = mail.sent()
    assert (recipients, parsed(raw)["In-Reply-To"]) == (["ana@example.org"], "<boiler@example.org>")
    assert parsed(raw).get_content().strip() == "Friday works. See you at 10."
    assert (len(mail.sent_folder()), mail.is_unread("Boiler visit")) == (1, True)
    assert sorted(radicale.titles()) == ["Boiler visit", "Dentist"]


def test_asking_for_something_that_is_not_set_up_names_the_command(melian):
    asked = {
        "do I have any unread email?": "email",
        "what's in my calendar this week?": "calendar",
        "text Mum that I'm running late": "imessage",
    }
    for text, plugin in asked.items():
        assert f"`melian setup {plugin}`" in melian.ask(text, conversation=plugin).text
    for text in ("hello", "how do I boil an egg?", "I need to buy stamps", "what reminders are there for tomorrow?"):
        assert "melian setup" not in melian.ask(text).text
