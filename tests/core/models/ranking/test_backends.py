import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from melian.config.schema import Backend
from melian.models.ranking.health import Observed
from melian.sdk.testing import Raw, Refusal, delta
from tests.support.harness import eventually

DOWN = Refusal(500, "down")
HANGS_IN_MID_STREAM = """
import threading
from melian.sdk.testing import Raw, ScriptedModel, delta
with ScriptedModel(Raw([delta(content="Half an answer "), threading.Event()])) as server:
    print(server.url, flush=True)
    threading.Event().wait()
"""


@pytest.fixture(autouse=True)
def no_retries(melian):
    melian.configure(routing={"retries": 0})


def who(melian, conversation="main"):
    return melian.ask("hello", conversation=conversation).of("route")[-1]["model"].removeprefix("openai/")


def observe(melian, name, server, *calls):
    for call in calls:
        ranking(melian).observe(Backend(model=f"openai/{name}", api_base=server.url), Observed(*call))


def ranking(melian):
    return melian.daemon.pool.ranking


def test_the_score_is_the_weighted_sum(melian, model):
    observe(melian, "small", model, (True, 0.2, 50), (False, 0, 0), (True, 1.0, 50), (True, 9.0, 50))
    backend, undecided = Backend(model="openai/small", api_base=model.url), 0.1 * 0.5
    assert ranking(melian).score(backend, "quick") == pytest.approx(
        0.35 / 2 + 0.35 * 0.75 + 0.15 / 2 + 0.15 + undecided
    )


def test_an_untried_backend_gets_its_chance_and_then_the_faster_wins(melian, model, add):
    second = add("light", "second")
    assert [who(melian), who(melian)] == ["small", "second"]
    observe(melian, "small", model, *[(True, 4.0, 20)] * 5)
    observe(melian, "second", second, *[(True, 0.1, 20)] * 5)
    assert who(melian) == "second"
    melian.configure(routing={"pick": "first"})
    assert who(melian) == "small"


def test_cost_counts_only_when_it_is_given_a_weight(melian, model, add):
    melian.configure(models={"light": []})
    dear, free = add("light", "dear", input_usd_per_million=10), add("light", "free")
    observe(melian, "dear", dear, *[(True, 0.1, 20)] * 5)
    observe(melian, "free", free, *[(True, 0.3, 20)] * 5)
    assert who(melian) == "dear"
    melian.configure(routing={"weights": {"cost": 1}})
    assert who(melian) == "free"


def test_the_breaker_opens_after_five_failures_and_allows_three_trials_after_a_minute(melian, model, add):
    melian.configure(routing={"pick": "first"})
    add("light", "second")
    model.default = DOWN
    assert {who(melian) for _ in range(8)} == {"second"} and len(model.requests) == 5
    melian.clock.advance(seconds=59)
    assert who(melian) == "second" and len(model.requests) == 5
    melian.clock.advance(seconds=1)
    assert {who(melian) for _ in range(6)} == {"second"} and len(model.requests) == 8
    model.default = "OK."
    melian.clock.advance(seconds=120)
    assert [who(melian), who(melian)] == ["small", "small"]


def test_a_clock_that_is_set_back_does_not_hold_the_breaker_open(melian, model, add):
    melian.configure(routing={"pick": "first"})
    add("light", "second")
    model.default = DOWN
    assert {who(melian) for _ in range(6)} == {"second"} and len(model.requests) == 5
    model.default = "OK."
    melian.clock.advance(days=-1)
    assert who(melian) == "small"


def test_a_backend_that_failed_is_tried_again_and_wins_its_place_back(melian, model, add):
    second = add("light", "second")
    model.say(DOWN)
    assert [who(melian), who(melian)] == ["second", "second"]
    observe(melian, "second", second, *[(True, 4.0, 20)] * 5)
    melian.clock.advance(seconds=60)
    assert [who(melian), who(melian)] == ["small", "small"]


def test_with_every_breaker_open_they_go_in_the_configured_order(melian, model, add):
    second = add("light", "second")
    observe(melian, "small", model, *[(False, 0, 0)] * 5)
    observe(melian, "second", second, (True, 0.1, 99), *[(False, 0, 0)] * 5)
    assert who(melian) == "small"


def test_melons_sway_the_choice_for_their_kind_of_task_but_never_past_an_open_breaker(melian, model, add):
    second = add("light", "second")
    observe(melian, "small", model, *[(True, 0.1, 20)] * 9)
    observe(melian, "second", second, *[(True, 1.0, 20)] * 9)
    melian.run(melian.daemon.melons.give("openai/second", "code", 5_000))
    code = "write a python function that sorts"
    assert who(melian) == "small" and melian.ask(code).of("route")[0]["model"] == "openai/second"
    assert [row["boost"] for row in melian.data("melons")["rows"] if row["kind"] == "code"] == [0.5]
    observe(melian, "second", second, *[(False, 0, 0)] * 5)
    assert melian.ask(code).of("route")[0]["model"] == "openai/small"


def test_a_cloud_model_that_only_stands_in_is_never_preferred(melian, add):
    melian.configure(routing={"cloud_fallback": True})
    melian.configure(
        models={
            "light": [
                *melian.settings["models"]["light"],
                {"model": "openai/far", "api_base": "https://models.example.com/v1"},
            ]
        }
    )
    assert who(melian) == "small" and melian.data("explain", text="hello")["model"] == "openai/small"


def test_conversations_at_once_spread_over_the_machines(melian, model, add):
    release = threading.Event()
    held = Raw([release, delta("stop", content="OK.")])
    second = add("light", "small", held)
    model.default = held
    for server in (model, second):
        observe(melian, "small", server, (True, 0.1, 20))
    with ThreadPoolExecutor() as pool:
        for number in range(2):
            pool.submit(who, melian, f"c{number}")
            eventually(lambda asked=number + 1: len(model.requests) + len(second.requests) == asked)
        release.set()
    assert (len(model.requests), len(second.requests)) == (1, 1)


def test_a_machine_killed_in_mid_stream_is_replaced_and_the_reply_is_whole(melian, model):
    with subprocess.Popen([sys.executable, "-c", HANGS_IN_MID_STREAM], stdout=subprocess.PIPE, text=True) as machine:
        try:
            doomed = {"model": "openai/small", "api_base": machine.stdout.readline().strip()}
            melian.configure(models={"light": [doomed, *melian.settings["models"]["light"]]})
            model.default = "A whole answer."
            with melian.connect() as connection:
                assert "Half" in connection.send("ask", text="hello").until("text").text
                machine.kill()
                rest = connection.reply()
        finally:
            machine.kill()
    assert rest.of("retract") and rest.text == "A whole answer." == melian.history()[-1][1]
    assert len(melian.ask("hello").of("route")) == 1


def test_a_machine_that_hangs_until_the_turn_ends_is_not_asked_first_again(melian, model, add, overrun):
    add("light", "spare")
    model.say(overrun)
    assert "I stopped before finishing" in melian.ask("hello").text
    assert who(melian) == "spare"
