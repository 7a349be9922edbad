"""Sentences that the jobs plugin takes with no model. It is Wednesday 13 January 2027, 10:00."""

TAKEN = {
    "Remind me in 20 minutes to turn the hob off.": "today at 10:20: turn the hob off",
    "remind me to call Bo tomorrow at 5pm": "tomorrow at 17:00: call Bo",
    "remind me to call Bo at 5pm tomorrow": "tomorrow at 17:00: call Bo",
    "remind me tomorrow to call Bo at 5pm": "tomorrow at 17:00: call Bo",
    "On Friday remind me to go to the bank at 9:30 a.m.": "Fri 15 Jan 2027 at 09:30: go to the bank",
    "remind me to ring Ana on Friday": "Fri 15 Jan 2027 at 09:00: ring Ana",
    "remind me to turn the heating on tomorrow": "tomorrow at 09:00: turn the heating on",
    "remind me at quarter to six to leave": "today at 17:45: leave",
    "remind me at ten to six to lock up": "today at 17:50: lock up",
    "please remind me to look at the roof in an hour": "today at 11:00: look at the roof",
    "remind me at noon that the lift is broken": "today at 12:00: the lift is broken",
    "remind me about the bins every Tuesday at 7pm": "every Tuesday at 19:00, next Tue 19 Jan 2027 at 19:00: the bins",
    "set an alarm for 4:15": "today at 16:15: alarm",
    "set an alarm for tomorrow at 5:50": "tomorrow at 05:50: alarm",
    "make me a 6:20am alarm": "tomorrow at 06:20: alarm",
    "wake me up at 6:45": "tomorrow at 06:45: wake-up alarm",
    "wake me at 2": "today at 14:00: wake-up alarm",
    "wake me up at 6 on weekdays": "every weekday at 06:00, next tomorrow at 06:00: wake-up alarm",
    "start a timer for 12 minutes": "today at 10:12: timer (12 minutes)",
    "set a 25-minute timer": "today at 10:25: timer (25-minute)",
}

LEFT_TO_THE_MODEL = [
    "remind me what I said yesterday",
    "remind me about what we decided on Friday",
    "remind me to call Bo",
    "remind me to take 2",
    "remind me to book a table for 6",
    "remind me to run for 10 minutes",
    "remind me to set the thermostat at 21",
    "remind me to move the meeting to Friday",
    "remind me to buy tickets for tomorrow",
    "remind me to call Bo before noon tomorrow",
    "remind me tomorrow to call Bo after lunch",
    "remind me tomorrow morning to call Bo at 5",
    "remind me tomorrow about the meeting at 5",
    "remind me at 9 to call Bo on Friday",
    "remind me to call Bo on Christmas Eve at 5",
    "remind me to call Bo at 5 London time",
    "remind me to stretch every hour until 5",
    "remind me that the train leaves at 5",
    "remind me about it tomorrow",
    "remind me to call Bo at 5 and add milk to my list",
    "don't remind me to call Bo tomorrow",
    "set an alarm for tomorrow",
    "set an alarm for the morning",
    "my 7am alarm",
    "set a timer for 5",
    "snooze for 5",
    "remind me to feed the cat biweekly at 6pm",
    "remind me tomorrow at 9am to water the plants, repeating",
    "remind me to bring an umbrella if it rains tomorrow",
    "turn on my 7am alarm",
    "I have to get up at 5am",
    "let me set an alarm for six am",
    "show me a reminder at 5 pm",
    "what are the alarm bells of burnout",
]


def test_a_plain_request_is_set_with_its_whole_time_and_none_of_it_left_in_the_text(melian, model):
    replies = {sentence: melian.ask(sentence).text.partition(" for ")[2] for sentence in TAKEN}
    assert replies == TAKEN
    assert model.requests == []


def test_in_doubt_the_model_gets_it(melian):
    assert [sentence for sentence in LEFT_TO_THE_MODEL if melian.data("explain", text=sentence)["reflex"]] == []


def test_asking_what_is_set_and_snoozing_need_no_model(melian, model):
    melian.ask("remind me in 5 minutes to stir the soup")
    for question in ("What reminders have I got?", "is there a timer on", "list my upcoming reminders"):
        assert melian.ask(question).text == "- stir the soup (reminder 1, today at 10:05)"
    melian.clock.advance(minutes=5)
    melian.notices(1)
    for sentence, until in {
        "snooze": "10:15",
        "snooze it for 2h": "12:05",
        "snooze until 6pm": "18:00",
        "remind me again in half an hour": "10:35",
    }.items():
        assert melian.ask(sentence).text == f"Snoozed reminder 1 until today at {until}: stir the soup"
    assert model.requests == []


def test_asking_for_longer_snoozes_only_a_reminder_that_has_just_gone_off_here(melian, model):
    sentences = {
        "10 more mins": "10:15",
        "give me an hour": "11:05",
        "again in 15 minutes pls": "10:20",
        "snooze 20": "10:25",
    }
    melian.ask("remind me in 5 minutes to stir the soup")
    assert melian.ask("10 more mins").results == []
    melian.clock.advance(minutes=5)
    melian.notices(1)
    assert melian.ask("10 more mins", conversation="other").results == []
    assert melian.ask("give me another joke").results == []
    for sentence, until in sentences.items():
        assert melian.ask(sentence).text == f"Snoozed reminder 1 until today at {until}: stir the soup"
    melian.clock.advance(minutes=11)
    assert melian.ask("10 more mins").results == []
