"""Which tools a turn is offered."""

from contextlib import contextmanager

import pytest

from melian.sdk import Effect, Plugin
from melian.sdk.testing import Call
from tests.support.harness import offered

BRIEFING = "Give me my morning briefing: today's calendar, unread email and open tasks. Keep it short."
NEEDS = {
    "did Marta mail me the contract?": "email_search",
    "push Thursday's dentist appointment back an hour": "calendar_update_event",
    "make the bedroom lamp a bit warmer": "lights_control",
    "we no longer need nutmeg on the baking list": "tasks_delete",
    "need to book the MOT by friday": "tasks_add",
    "let mum know too": "imessage_send",
    "brief me": "email_list_unread",
    "no alarm on Sunday, please": "delete_job",
    "will the weather hold in Bergen?": "web_search",
}
SMALL_TALK = ["hello", "thanks!", "how are you doing", "I'm tired", "good evening"]
MERE_MENTIONS = [
    "a spider spun a web on my porch",
    "I found a shell on the beach",
    "my brother is a dev",
    "my memory is not what it was",
    "have you seen the northern lights?",
    "she has blurry vision",
]
FARM = "apples barley cattle ducks eels figs goats hops ivy jam kale leeks melons nuts oats pigs quinces rye sheep"


def tools(melian, text, everything=True):
    return melian.data("explain", text=text, all=everything)["tools"]


def plugins(melian, text):
    return {melian.daemon.plugins._registry.tools[name].plugin for name in tools(melian, text)} - {"core"}


@contextmanager
def large_plugin(melian):
    plugin = Plugin("farm", "The farm's stock", together=[("order_seed", "confirm_purchase")])
    described = {f"count_{each}": f"Count the farm's {each}." for each in FARM.split()}
    described |= {"order_seed": "Order seed for sowing, from a code that look_in_catalogue gave."}
    described |= {"confirm_purchase": "Say yes.", "look_in_catalogue": "Browse.", "tractor": "Refuel the tractor."}
    for name, description in described.items():

        async def tool(ctx):
            return "12"

        tool.__name__, tool.__doc__ = name, description
        plugin.tool(effect=Effect.READ)(tool)
    registry = melian.daemon.plugins._registry
    with registry.mounted(plugin, registry.running["tasks"]):
        yield


@pytest.mark.parametrize("embedder", ["onnx", "none"])
def test_requests_get_their_tools_and_a_briefing_gets_three_plugins(unstarted, embedder):
    unstarted.configure(memory={"embedder": embedder})
    melian = unstarted.start()
    assert [text for text, tool in NEEDS.items() if tool not in tools(melian, text)] == []
    assert plugins(melian, BRIEFING) == {"calendar", "email", "tasks"}
    assert tools(melian, "hello") == ["find_tools"]


def test_small_talk_and_the_mere_mention_of_a_name_get_nothing(melian):
    texts = SMALL_TALK + MERE_MENTIONS
    assert {text: found for text in texts if (found := plugins(melian, text))} == {}
    assert "shell" in plugins(melian, "use shell for this")


def test_only_the_plugin_that_is_meant_is_said_to_be_not_set_up(melian):
    assert "melian setup email" in melian.ask("any new mail?", conversation="a").text
    for text in ("remind me to email Bo", "switch off the LED strip lights"):
        assert "not set up" not in melian.ask(text, conversation=text).text
    assert not [name for name in tools(melian, "turn the lamp on", everything=False) if name.startswith("govee")]


def test_follow_ups_keep_the_very_same_tools_even_after_a_reflex(melian, model):
    melian.ask("add pay rent by Monday to my tasks")
    for text in ["and move it to Friday", "the second one", "no, the other one", "make that 40", "ok", "now undo that"]:
        melian.ask(text)
    assert "tasks_update" in offered(model.requests[0])
    assert [offered(request) for request in model.requests] == [offered(model.requests[0])] * 6
    melian.ask("remind me about it")
    assert {"tasks_update", "create_job"} <= set(offered(model.requests[-1]))


def test_a_large_plugin_offers_its_likely_tools_and_the_rest_can_be_found(melian, model):
    melian.indexed()
    with large_plugin(melian):
        melian.ask("order seed for the spring sowing")
        melian.ask("thanks")
        model.say(Call("find_tools", {"query": "count_pigs"}))
        (found,) = melian.ask("thanks").results
    first, second, _, last = map(offered, model.requests)
    assert {"order_seed", "confirm_purchase", "look_in_catalogue"} <= set(first)
    assert (len(first) <= 10, "count_pigs" in first, second) == (True, False, first)
    assert {*first, "count_pigs"} <= set(last)
    assert all(f"count_{each}" in found["result"] for each in FARM.split())


def test_a_small_window_gets_the_likeliest_tools_that_fit(melian, model):
    melian.indexed()
    request = "pause the stretching reminder and tidy up my task list"
    everything = tools(melian, request, everything=False)
    melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "context_tokens": 1200}]})
    assert melian.ask(request).text == "OK."
    fewer = offered(model.requests[0])
    assert {"find_tools", "pause_job"} <= set(fewer) < set(everything)
    assert fewer == [name for name in everything if name in fewer]


def test_ask_user_comes_only_with_a_tool_that_acts(melian):
    assert {"email_approve_draft", "ask_user"} <= set(tools(melian, "email Bo that I am on my way"))
    assert "ask_user" not in tools(melian, "make the bedroom lamp a bit warmer")
