import json

import pytest

from melian.sdk.testing import Call, Raw, Refusal, ScriptedModel, delta


def audit(melian, **options):
    return melian.data("audit", **options)["report"]


def test_what_is_offered_often_and_seldom_used_is_named(melian, model):
    for number in range(10):
        assert not audit(melian)["seldom_used"]["tools"], "too few turns to judge by"
        model.say(*[Call("tasks_list")] * (number == 0))
        melian.ask(f"I wonder whether task {number} on my list is worth doing", conversation=str(number))
    found = audit(melian)["seldom_used"]
    assert {"name": "tasks_delete", "offered": 10, "used": 0} in found["tools"]
    assert not {"tasks_list", "tasks"} & {each["name"] for each in found["tools"] + found["plugins"]}, "10% is enough"
    melian.ask("I wonder whether the last task on my list is worth doing", conversation="last")
    assert {"name": "tasks", "offered": 11, "used": 1} in audit(melian)["seldom_used"]["plugins"]


def test_paths_and_savings_come_from_the_turns_of_the_period(melian, model):
    cheap = {"model": "openai/small", "api_base": model.url, "input_usd_per_million": 1, "output_usd_per_million": 2}
    dear = cheap | {"model": "openai/big", "input_usd_per_million": 10, "output_usd_per_million": 20}
    melian.configure(models={"light": [cheap], "heavy": [dear]})
    model.say(Raw([delta(content="Hi."), delta("stop") | {"usage": {"prompt_tokens": 1000, "completion_tokens": 100}}]))
    melian.ask("hello")
    melian.ask("add tea to my shopping list")
    report = audit(melian)
    assert report["turns"] == {"with_a_model": 1, "without": 1}
    assert set(report["paths"]) - set(report["never_taken"]) == {"reflex", "direct mode", "light tier"}
    assert {"heavy tier", "vote mode", "escalation"} <= set(report["never_taken"])
    assert (report["saved"]["tokens"], report["saved"]["usd"]) == (1100, pytest.approx(0.012 * 2 - 0.0012))
    melian.clock.advance(days=3)
    assert audit(melian)["turns"] == report["turns"]
    assert "nothing to audit" in melian.data("audit", days=2)["text"]


def test_a_fallback_rate_over_fifteen_percent_is_flagged(melian, model):
    with ScriptedModel() as spare:
        melian.configure(models={"heavy": [{"model": "openai/big", "api_base": spare.url}]})
        model.say(Refusal(400))
        for number in range(6):
            melian.ask("hello", conversation=str(number))
        assert audit(melian)["fallbacks"] == {"turns": 1, "rate": 0.167, "too_high": True}
        assert "over 15%" in melian.data("audit")["text"]
        melian.ask("hello")
        assert not audit(melian)["fallbacks"]["too_high"]


def test_the_command_gives_words_or_json_and_refuses_a_bad_period(spawned):
    spawned.cli("ask", "hello")
    assert "1 turn asked a model" in spawned.cli("audit").stdout
    assert json.loads(spawned.cli("audit", "--days", 7, "--json").stdout)["days"] == 7
    assert spawned.cli("audit", "--days", 0).returncode == 2
