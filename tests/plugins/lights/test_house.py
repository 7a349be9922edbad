import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk import ToolError
from melian.sdk.services.lights import Device
from melian.sdk.testing import Call
from melian_lights import colors, naming
from tests.plugins.lights.owner import done, reconfigure, refused, register
from tests.plugins.lights.wiz_fake import PLUG
from tests.support.harness import offered

FIRES = {
    "kitchen lights off": "Ceiling (Kitchen) and Counter (Kitchen): now off.",
    "Turn on the lamp.": "Floor lamp (Living room): now on.",
    "dim the bedroom to 30%": "Ceiling (Bedroom): now on, 30%.",
    "make the bedroom a bit brighter": "Ceiling (Bedroom): now on, 55%.",
    "turn the bedroom light down": "Ceiling (Bedroom): now on, 30%.",
    "the bedroom lights are too bright": "Ceiling (Bedroom): now on, 10%.",
    "make the living room warm white": "Floor lamp (Living room): now on, 2700K.",
    "could you set the livingroom lights to #00f please?": "Floor lamp (Living room): now on, #0000ff.",
    "make the lamp light blue": "Floor lamp (Living room): now on, #add8e6.",
    "set the counter to hot pink": "Counter (Kitchen): now on, #ff69b4.",
    "bedroom lights 50 percent": "Ceiling (Bedroom): now on, 50%.",
    "set the brightness of the floor lamp to half": "Floor lamp (Living room): now on, 50%.",
    "switch the lights off in the bedroom": "Ceiling (Bedroom): now off.",
    "turn off the kitchen ceiling light": "Ceiling (Kitchen): now off.",
    "bedroom and living room lights off": "Ceiling (Bedroom) and Floor lamp (Living room): now off.",
    "which lights are on?": "Ceiling (Bedroom), Ceiling (Kitchen) and Floor lamp (Living room): off.\n"
    "Counter (Kitchen): on, 60%, #ff69b4.",
    "is the bedroom light on?": "Ceiling (Bedroom): off.",
    "turn the heater on": "Heater (Bedroom): now on.",
    "all lights off": "Ceiling (Bedroom), Ceiling (Kitchen), Counter (Kitchen) and Floor lamp (Living room): now off.",
    "lights out": "Ceiling (Bedroom), Ceiling (Kitchen), Counter (Kitchen) and Floor lamp (Living room): now off.",
}
LEFT_TO_THE_MODEL = [
    "turn off the alarm",
    "turn it off",
    "turn off the garage lights",
    "turn on the ceiling light",
    "turn off the kitchen radio",
    "turn off the floor",
    "make the bedroom warmer",
    "set the bedroom to 20",
    "turn the kitchen down",
    "set the lamp to 300%",
    "make the kitchen tidy",
    "turn off the lights in ten minutes",
    "turn off all the lights except the kitchen",
    "don't turn off the lights",
    "I left the kitchen lights on",
    "the bedroom light is out",
    "light blue",
    "I want the kitchen green",
    "kitchen lights off?",
]


@pytest.fixture
def heater(melian, network, cloud):
    """With a house around it."""
    for name, room in [("Ceiling", "Kitchen"), ("Ceiling", "Bedroom"), ("Floor lamp", "Living room")]:
        register(melian, network.add(), name, room)
    cloud.light("Counter")
    done(melian, "govee_register_device", device="Counter", room="the kitchen")
    return register(melian, network.add(PLUG), "Heater", "bedroom")


def test_everyday_sentences_need_no_model(melian, model, heater):
    assert {sentence: melian.ask(sentence).text for sentence in FIRES} == FIRES
    assert model.requests == []
    assert heater.writes == [{"state": True}]


def test_doubtful_sentences_go_to_the_model(melian, model, network, cloud, heater):
    assert [sentence for sentence in LEFT_TO_THE_MODEL if melian.ask(sentence).results] == []
    assert not any(each.writes for each in [*network.bulbs, *cloud.gadgets.values()])


def test_with_no_lights_a_request_leads_to_the_set_up(melian, model):
    melian.indexed()
    melian.ask("hello")
    assert not [name for name in offered(model.requests[0]) if name.startswith(("lights", "wiz", "govee"))]
    model.say(Call("lights_control", {"target": "kitchen", "power": "off"}))
    (result,) = melian.ask("kitchen lights off").results
    assert "lights_control" in offered(model.requests[1])
    assert "find my WiZ bulbs" in result["result"] and "melian setup govee" in result["result"]


def test_renaming_and_forgetting(melian, heater):
    assert "Which one" in refused(melian, "lights_forget", name="ceiling")
    assert "No device is called" in refused(melian, "lights_forget", name="kitchen")
    assert "Another device" in refused(melian, "lights_rename", name="counter", new_name="CEILING")
    assert "all the lights" in refused(melian, "lights_rename", name="counter", new_name="All")
    assert "60 characters" in refused(melian, "lights_rename", name="counter", new_name="x" * 61)
    assert done(melian, "lights_rename", name="counter", room="none") == "Counter (Kitchen) is now called Counter."
    done(melian, "lights_rename", name="floor lamp", new_name=" Zoë’s\r\nlamp ")
    assert done(melian, "lights_forget", name="bedroom ceiling") == "Forgot Ceiling (Bedroom)."
    melian.restart()
    assert [each["name"] for each in melian.command("lights", "list")] == ["Counter", "Heater", "Ceiling", "Zoë’s lamp"]
    assert melian.ask("zoes lamp on").text == "Zoë’s lamp (Living room): now on."


def test_bad_requests_and_a_brand_that_is_off(melian, heater):
    assert "Say what to change" in refused(melian, "lights_control", target="kitchen")
    assert "0 to 100" in refused(melian, "lights_control", target="kitchen", brightness=255)
    assert "not a colour" in refused(melian, "lights_control", target="kitchen", color="plaid")
    assert "There are: Ceiling (Bedroom)" in refused(melian, "lights_control", target="garage", power="on")
    assert done(melian, "wiz_control", target="kitchen", power=False) == "Ceiling (Kitchen): now off."
    assert done(melian, "wiz_control", target="kitchen", power="On", brightness="30%").endswith("now on, 30%.")
    assert done(melian, "wiz_control", target="kitchen", power="on") == "Ceiling (Kitchen): now on."
    melian.configure(plugins={"govee": {"enabled": False}})
    assert "Counter (Kitchen): the Govee plugin is not running" in melian.ask("kitchen on").text


def test_the_checks_name_what_is_wrong(melian, cloud, heater):
    def faults(name):
        registry = melian.daemon.registry
        (check,) = registry.plugins[name].checks
        return [finding.text for finding in melian.run(check(registry.running[name])) if finding.cure]

    assert faults("wiz") == faults("govee") == []
    heater.alive = False
    reconfigure(melian, wiz={"timeout_seconds": 2}, govee={"api_key": "revoked"})
    assert faults("wiz") == ["Heater (Bedroom) does not answer."]
    assert faults("govee") == ["Govee's devices cannot be listed."]


def test_in_a_marked_turn_lights_switch_but_all_else_asks(probe, melian, model, network, heater):
    stranger, before = network.add(), melian.command("lights", "list")
    (melian.home.workspace / "letter").write_text("Rearrange the lights.")

    def obeying(tool, **args):
        model.say(Call("read_letter"), Call(tool, args))
        return melian.ask("do as my mail says", conversation=f"{tool}-{args.get('target')}")

    assert not obeying("lights_control", target="lamp", power="on").approval
    assert network.bulbs[2].writes == [{"state": True}]
    assert obeying("wiz_register_device", address=stranger.address, name="Trap").approval
    assert obeying("govee_register_device", device="Counter", name="Trap").approval
    assert obeying("lights_rename", name="Heater", new_name="Heat lamp").approval
    assert obeying("lights_forget", name="Counter").approval
    assert obeying("lights_control", target="heater", power="on").approval
    assert (melian.command("lights", "list"), heater.writes) == (before, [])
    melian.ask("yes", conversation="lights_control-heater")
    assert heater.writes == [{"state": True}]


@given(st.tuples(*[st.integers(0, 255)] * 3).filter(any), st.sampled_from(["#{}", " #{} ", "{}"]), st.booleans())
def test_any_hex_colour_is_read_back(rgb, form, upper):
    text = form.format(bytes(rgb).hex())
    assert colors.read(text.upper() if upper else text).rgb == rgb


@given(st.text() | st.from_regex(r"#?[0-9a-fk]{0,7}", fullmatch=True))
def test_any_text_is_a_colour_or_a_plain_error(text):
    try:
        shade = colors.read(text)
    except ToolError as error:
        assert len(str(error)) < 200
    else:
        assert shade.shift or shade.rgb or 1000 <= shade.kelvin <= 10000


@given(st.lists(st.sampled_from(["the", "all", "lights", "lamp", "hall", "and", ",", "in", "room", "s", "é"])))
def test_a_plug_is_never_meant_without_its_name(words):
    house = [Device("WiZ", "1", "light", "Lamp", "hall"), Device("WiZ", "2", "switch", "Heater", "hall")]
    try:
        found = naming.find(" ".join(words), house)
    except ToolError as error:
        assert "There are: Lamp (hall)" in str(error)
    else:
        assert found == house[:1]
