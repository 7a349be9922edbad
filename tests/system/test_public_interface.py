"""What users rely on is all still there. public_interface.toml lists it, and may only grow."""

import dataclasses
import inspect
import json
import pkgutil
import tomllib
from contextlib import closing, suppress
from pathlib import Path
from typing import get_args

import pytest
from starlette.routing import Router

from melian import sdk
from melian.sdk import when
from melian.sdk.testing import Call
from tests.core.web.api.api import Api
from tests.homes.life import mail_settings
from tests.support.harness import START, free_port, install_offline, prompt_text
from tests.system.docs.test_references import COMMANDS, commands_of
from tests.system.docs.test_settings import SETTINGS

HERE = Path(__file__).parent
PINNED = tomllib.loads((HERE / "public_interface.toml").read_text(encoding="utf-8"))


def lines(name, arguments):
    """`arguments` says of each whether it is required."""
    return {name, *(f"{name}: {each}" if required else f"{name}: [{each}]" for each, required in arguments.items())}


def breaks(pinned, present):
    def plain(line):
        return line.replace(": [", ": ").removesuffix("]") if ": [" in line else line

    names = set(map(plain, present))
    required = {line for line in present if ": " in line and line == plain(line)}
    return [
        *(f"gone: {line}" for line in pinned if plain(line) not in names),
        *(f"newly required: {line}" for line in sorted(required - set(pinned)) if line.partition(": ")[0] in pinned),
    ]


def assert_kept(part, present):
    broken = breaks(PINNED[part], present)
    assert not broken, "\n".join([f"This breaks the {part} that users rely on:", *broken])


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (lines("roll", {"die": False, "times": False, "new": False}) | lines("toss", {"coin": True}), []),
        (lines("roll", {"die": True}), ["gone: roll: [times]"]),
        (lines("roll", {"die": True, "times": True}), ["newly required: roll: times"]),
        (lines("roll", {"dice": True, "times": False}), ["gone: roll: die", "newly required: roll: dice"]),
        (set(), ["gone: roll", "gone: roll: die", "gone: roll: [times]"]),
    ],
)
def test_only_additions_pass(now, expected):
    assert breaks(["roll", "roll: die", "roll: [times]"], now) == expected


def parameters_of(function):
    return {
        each.name: each.default is each.empty
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def in_sdk(name):
    """A name is written as "module:attribute.attribute". Nothing is returned for one that has gone."""
    with suppress(ImportError, AttributeError):
        holder, _, field = name.rpartition(".")
        if ":" in holder and field in getattr(pkgutil.resolve_name(holder), "__dataclass_fields__", ()):
            return {name}
        found = pkgutil.resolve_name(name)
        # The daemon makes these, so what they are made from is its own affair.
        made = name.partition(":")[2] not in ("Context", "Caller", "Folders")
        has_own = inspect.isclass(found) and not getattr(found, "_is_protocol", False)
        takes = inspect.isfunction(found) or (made and has_own and inspect.isfunction(found.__init__))
        return lines(name, parameters_of(found) if takes else {})
    return set()


def test_the_sdk():
    assert_kept("sdk", {line for name in PINNED["sdk"] if ": " not in name for line in in_sdk(name)})


def test_what_only_an_instance_has():
    faults = sdk.Context(host=None).faults
    assert [name for name in ("watching", "note", "clear") if not hasattr(faults, name)] == []
    with pytest.raises(when.AmbiguousTime) as raised:
        when.parse_moment("next friday at 8", START)
    assert len(raised.value.choices) > 1
    assert isinstance(raised.value, when.WhenError) and issubclass(when.WhenError, sdk.ToolError)


def test_the_chunks():
    kinds = get_args(sdk.RouterChunk)
    assert_kept("chunks", {f"{kind.type}.{field.name}" for kind in kinds for field in dataclasses.fields(kind)})


def command_lines(name, command):
    positional = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each not in positional]
    arguments = {f"argument {place}": each.required for place, each in enumerate(positional, 1)}
    yield from lines(
        name, arguments | {flag: each.required for each in options for flag in each.opts + each.secondary_opts}
    )
    for inner, subcommand in commands_of(command).items():
        yield from command_lines(f"{name} {inner}", subcommand)


def test_the_commands():
    assert_kept("commands", {line for name, command in COMMANDS.items() for line in command_lines(name, command)})


def test_the_settings():
    tables = {}
    for name, field in SETTINGS.items():
        table, _, key = name.rpartition(".")
        tables.setdefault(table or "config.toml", {})[key] = field.is_required()
    assert_kept("settings", {line for table, keys in tables.items() for line in lines(table, keys)})


def test_the_tools_operations_and_routes(melian, monkeypatch):
    present = set()
    for tool in melian.data("tools", all=True):
        schema = tool["parameters"]
        present |= lines(
            tool["name"], {name: name in schema.get("required", []) for name in schema.get("properties", {})}
        )
    assert_kept("tools", present)

    present = set()
    for op, function in melian.daemon.server.operations.items():
        _client, *fields = parameters_of(function).items()
        present |= lines(op, dict(fields))
    assert_kept("operations", present)

    # No route lists the others, so they are read from the routers that the server makes.
    routers, make = [], Router.__init__
    monkeypatch.setattr(Router, "__init__", lambda self, *a, **k: (routers.append(self), make(self, *a, **k))[1])
    with closing(Api(melian)) as api:
        assert api.data("/health") == {"status": "ok"}
    routes = [route for router in routers for route in router.routes]
    assert_kept("routes", {f"{method} {route.path_format}" for route in routes for method in route.methods})


@pytest.fixture(scope="module")
def bees_site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    install_offline(HERE / "documented_plugin", site)
    return site


@pytest.fixture
def installed(bees_site, monkeypatch):
    monkeypatch.syspath_prepend(bees_site)
    monkeypatch.setenv("PYTHONPATH", str(bees_site))
    monkeypatch.setenv("BEES_PASSWORD", "buzz")


@pytest.fixture
def bees(installed, unstarted):
    unstarted.configure(plugins={"bees": {"apiary": "The orchard"}})
    return unstarted.start()


def test_the_documented_plugin_works(bees, model):
    assert bees.notices(1) == ["The orchard is open."]
    assert (bees.ask("new hive called Ada").text, model.requests) == ("Ada is in The orchard.", [])
    assert "Ada is taken. Choose another name." in bees.call("hive_add", name="Ada")["result"]
    assert "The hive Ada" in bees.call("hive_find", words="Ada")["result"]
    planned = bees.call("hive_inspect", hive=1)
    assert (planned["result"], planned["files"]) == ("Hive 1: tomorrow at 09:00.", ["inspection.txt"])

    model.say(Call("hive_sell", {"buyer": "jo@example.com"}), "The wasps did well.")
    question = bees.ask("sell the honey to jo@example.com").approval
    assert "Sell to jo@example.com" in question["preview"]
    assert "Mind the stings." in prompt_text(model.requests[0])
    reply = bees.request("answer", code=question["id"], answer="yes")
    assert (reply.results[0]["result"], reply.text) == ("Sold to jo@example.com.", "The bees did well.")

    model.say(Call("hive_move"), "Fine.")
    question = bees.ask("move the hives").approval
    assert "Move every hive" in question["preview"]
    assert bees.request("answer", code=question["id"], answer="yes").results[0]["result"] == "Moved."

    model.say("Feed them.", "Wait.")
    assert bees.command("bees", "advise", question="what now?") == ["Feed them.", "Wait."]
    assert "Signed in with buzz." in [finding["text"] for finding in bees.data("checks")]
    assert bees.data("view", plugin="bees")["sections"][0]["items"][0]["actions"][0]["args"] == {"hive": 1}
    assert bees.data("memory_erase", phrase="Ada")["counts"]["hives"] == 1


def test_the_documented_plugin_is_set_up_by_its_wizard(installed, spawned):
    result = spawned.cli("setup", "bees", input="The roof\n")
    assert result.returncode == 0, result.stderr
    assert tomllib.loads(spawned.home.config.read_text())["plugins"]["bees"] == {"apiary": "The roof"}


def keys_in(value, place):
    """Each key's path. A tool's arguments are its own, and chunks are told apart by their type."""
    if isinstance(value, list):
        yield f"{place}[]"
        for each in value:
            yield from keys_in(each, f"{place}[]")
    elif isinstance(value, dict):
        place += f"({value['type']})" if "type" in value else ""
        for key, inner in value.items():
            yield f"{place}.{key}={inner}" if key == "status" else f"{place}.{key}"
            if key != "args":
                yield from keys_in(inner, f"{place}.{key}")


def stored_json(melian):
    for table in melian.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"):
        for row in melian.sql(f'SELECT * FROM "{table["name"]}"'):
            for column, value in row.items():
                if isinstance(value, str) and value.startswith(("[", "{")):
                    with suppress(json.JSONDecodeError):
                        yield from keys_in(json.loads(value), f"{table['name']}.{column}")


def test_the_json_that_is_stored(bees, model, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "unused")
    bees.configure(plugins={"email": mail_settings(free_port())})
    model.say(Call("hive_add", {"name": "Ada"}), Call("hive_find", {"words": "Ada"}), "There is Ada.")
    assert [result["ok"] for result in bees.ask("add a hive called Ada, then find it").results] == [True, True]
    stored = set()
    for answer in ("no", "always"):
        model.say(Call("hive_sell", {"buyer": "jo@example.com"}), "Fine.")
        question = bees.ask("sell the honey to jo@example.com", conversation=answer).approval
        stored |= set(stored_json(bees))
        bees.request("answer", code=question["id"], answer=answer, conversation=answer)
    assert bees.call("hive_inspect", hive=1, at="next friday at 8")["choices"]
    for tool, args in {
        "create_job": {"prompt": "feed the bees", "kind": "reminder", "when": "every monday at 9am"},
        "tasks_add": {"title": "buy jars"},
        "contacts_alias": {"alias": "Jo", "who": "jo@example.com"},
        "knowledge_save": {"text": "Bees like borage."},
        "email_send": {"to": ["jo@example.com"], "subject": "Honey", "body": "It is ready."},
    }.items():
        assert (result := bees.call(tool, **args))["ok"], result
    assert_kept("stored", stored | set(stored_json(bees)))
