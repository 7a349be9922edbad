"""Of two equal messages the newer leads, so each test puts the one that should win first."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from melian.sdk.when.periods import find_period, find_rough_period
from tests.support.harness import START, eventually, prompt_text


def tell(melian, conversation, *texts, speaker="Ana", day="2026-03-02", hour=9):
    """Imports a sitting. Its ids are the conversation's name, then the hour and a letter for each message."""
    start = datetime.fromisoformat(day) + timedelta(hours=hour)
    messages = [
        {
            "id": f"{conversation} {hour}{chr(ord('a') + place)}",
            "conversation": conversation,
            "speaker": speaker,
            "time": (start + timedelta(minutes=place)).isoformat(),
            "text": text,
        }
        for place, text in enumerate(texts)
    ]
    assert melian.data("memory_import", messages=messages, trusted=True) == len(texts)


def found(melian, query, limit=50):
    return [hit["id"] for hit in melian.data("memory_search", query=query, limit=limit)]


def in_order(melian, query, *ids):
    return [each for each in found(melian, query) if each in ids] == list(ids)


@pytest.fixture
def by_words(unstarted):
    unstarted.configure(memory={"embedder": "none"})
    return unstarted.start()


def test_words_that_are_spread_over_neighbouring_messages_count_together(by_words):
    tell(by_words, "home", "the boiler is playing up", "oh dear", "the invoice came")
    tell(by_words, "work", "the printer is playing up", "oh dear", "the invoice came")
    assert in_order(by_words, "boiler invoice", "home 9c", "work 9c")


def test_neighbours_are_of_one_conversation_and_one_sitting(by_words):
    tell(by_words, "home", "the boiler is playing up")
    tell(by_words, "work", "lunch is here")
    tell(by_words, "home", "bleed it first", hour=10)
    tell(by_words, "home", "good night", hour=22)
    assert found(by_words, "boiler") == ["home 9a", "home 10a"]


def test_a_message_gains_from_the_meaning_of_those_near_it(melian):
    tell(melian, "one", "my puppy has been limping", "oh no", "it cost a fortune")
    tell(melian, "two", "my laptop has been crashing", "oh no", "it cost a fortune")
    assert in_order(melian, "dog injury", "one 9c", "two 9c")


def test_the_reply_to_a_question_like_the_query_leads_what_came_before_it(melian):
    tell(melian, "home", "under the blue pot", "under the blue pot", "where do you hide the spare key?")
    tell(melian, "home", "under the blue pot", hour=10)
    scores = {hit["id"]: hit["score"] for hit in melian.data("memory_search", query="where is the spare key hidden?")}
    assert scores["home 10a"] > scores["home 9b"] + 1


def test_a_speaker_who_is_named_leads_and_a_greeting_to_them_does_not(melian):
    tell(melian, "one", "the flat is too dark", speaker="Ana Reis")
    tell(melian, "two", "ana, the flat is too dark", speaker="Rui")
    assert found(melian, "what did Ana think of the flat?")[0] == "one 9a"
    assert found(melian, "what did Rui think of the flat?")[0] == "two 9a"


def test_the_day_named_leads_and_then_the_days_just_after_it(melian):
    for name, day in (("that", "2026-05-03"), ("after", "2026-05-06"), ("before", "2026-05-01")):
        tell(melian, name, "we climbed the ridge", day=day)
    tell(melian, "later", "we climbed the ridge", day="2026-06-20")
    assert found(melian, "what did we climb on 3 May 2026?") == ["that 9a", "after 9a", "later 9a", "before 9a"]


def test_a_date_that_is_only_a_landmark_still_leads_to_its_days(by_words):
    tell(by_words, "then", "we climbed the ridge", day="2026-05-03")
    tell(by_words, "later", "we climbed the ridge", day="2026-06-20")
    assert found(by_words, "what did we climb the week before 8 May 2026?") == ["then 9a", "later 9a"]


def test_asking_when_prefers_a_message_that_tells_a_time(by_words):
    tell(by_words, "one", "we painted the shed two weeks ago")
    tell(by_words, "two", "we painted the shed dark green")
    assert found(by_words, "when did we paint the shed?")[0] == "one 9a"
    assert found(by_words, "why did we paint the shed?")[0] == "two 9a"


@pytest.mark.parametrize(("said", "asked"), [("bought", "buy"), ("fly", "flew"), ("children", "child")])
def test_an_irregular_form_finds_the_others(by_words, said, asked):
    tell(by_words, "one", said)
    tell(by_words, "two", "something else")
    assert found(by_words, asked) == ["one 9a"]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ("the ferry is late", "the ferry is late?"),
        ("the ferry goes to Tangier", "the ferry goes to town"),
        ("the ferry goes at 7", "the ferry goes at dawn"),
        ("the ferry is late", "the ferry is late " + "and so on " * 200),
    ],
    ids=["a statement", "a name", "a figure", "not a long paste"],
)
def test_what_settles_a_close_case(by_words, better, worse):
    tell(by_words, "better", better)
    tell(by_words, "worse", worse)
    assert found(by_words, "ferry") == ["better 9a", "worse 9a"]


def test_a_rare_word_counts_for_more_than_a_common_one(by_words):
    for name, text in enumerate(["a quince", "a cake", "more cake", "cake again"]):
        tell(by_words, str(name), text)
    assert found(by_words, "quince cake")[0] == "0 9a"


def test_meaning_alone_finds_an_old_message_among_more_than_the_shortlist_holds(melian):
    tell(melian, "old", "my puppy is terrified of thunder")
    chance, things = random.Random(1), ["report", "bus", "invoice", "meeting", "parcel", "kettle", "printer"]
    tell(melian, "new", *(f"the {chance.choice(things)} and the {chance.choice(things)} are late" for _ in range(400)))
    assert found(melian, "dog scared by storms", limit=1) == ["old 9a"]


def test_a_search_follows_messages_that_come_and_go_between_searches(melian):
    tell(melian, "home", "the boiler is playing up", "ring Zanzibar Heating")
    assert found(melian, "boiler") == ["home 9a", "home 9b"]
    for hour, erased in ((10, "zanzibar"), (11, "plumber")):  # the second comes after the file was rewritten
        melian.data("memory_erase", phrase=erased, really=True)
        tell(melian, "home", "ask a plumber", hour=hour)
        assert found(melian, "boiler", limit=2) == ["home 9a", f"home {hour}a"]


def test_a_message_is_found_by_meaning_once_its_vector_has_caught_up(by_words):
    tell(by_words, "home", "we drove to the seaside")
    assert found(by_words, "beach trip") == []
    by_words.configure(memory={"embedder": "onnx"})
    eventually(lambda: found(by_words, "beach trip") == ["home 9a"])


def test_a_search_that_was_made_before_a_fact_went_does_not_keep_its_message_volunteering(melian, model):
    tell(melian, "old", "my locker code is 4417", speaker="Sam")
    melian.call("archival_memory_insert", text="my locker code is 4417")
    assert "old 9a" in found(melian, "locker code")
    melian.ask("forget that my locker code is 4417")
    melian.ask("what is my locker code?", conversation="another")
    assert "4417" not in prompt_text(model.requests[-1])


def test_a_verb_that_ends_in_to_does_not_hide_the_period_after_it():
    july = datetime(2022, 7, 1, tzinfo=UTC), datetime(2022, 8, 1, tzinfo=UTC)
    assert find_period("who did I write to in July 2022?", START) == july
    assert find_period("what did I write up to July 2022?", START) is None


@pytest.mark.parametrize(
    ("words", "days"),
    [
        ("the week before 8 May 2023", ("2023-05-01", "2023-05-09")),
        ("two days after 8 May 2023", ("2023-05-08", "2023-05-11")),
        ("the Sunday before 8 May 2023", ("2023-05-01", "2023-05-09")),
        ("as of May 2023", ("2023-05-01", "2023-06-01")),
        ("last week, in my note on 8 May 2023", ("2023-05-08", "2023-05-09")),
        ("before May 2023", None),
        ("in May 2023 or in June 2024", None),
        ("99999999999 years before 8 May 2023", None),
        ("9999 years before 8 May 2023", None),
    ],
)
def test_a_rough_period_reaches_from_a_landmark(words, days):
    expected = days and tuple(datetime.fromisoformat(day).replace(tzinfo=UTC) for day in days)
    assert find_rough_period(f"where was I {words}?", START) == expected


def test_a_search_follows_facts_that_go_and_come_back_between_searches(by_words):
    def facts(query):
        return by_words.call("archival_memory_search", query=query)["result"]

    by_words.call("archival_memory_insert", text="the boiler is in the loft")
    by_words.call("archival_memory_insert", text="the boiler is ten years old")
    by_words.call("archival_memory_delete", id="the boiler is in the loft")
    assert "loft" not in facts("boiler")
    by_words.data("memory_undo")  # under an id that the first search never saw
    assert "loft" in facts("boiler")
    by_words.call("archival_memory_delete", id="the boiler is ten years old")
    assert "ten years" not in facts("boiler")
    by_words.data("memory_undo")
    assert "ten years" in facts("boiler")
