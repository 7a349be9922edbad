import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from typer.testing import CliRunner

from melian.agent.tools.registry import Registry
from melian.cli.app import app
from melian.daemon.plugins.installed import installed
from tests.support.harness import eventually

pytestmark = pytest.mark.usefixtures("probe")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a one-file plugin on the path, as an installer would."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(source):
        (info := tmp_path / "odd-1.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text("Name: odd\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[melian.plugins]\nodd = melian_odd:plugin\n")
        (tmp_path / "melian_odd.py").write_text(
            f"from melian.sdk import *\nplugin = Plugin('odd', summary='Odd')\n{source}"
        )

    yield install
    sys.modules.pop("melian_odd", None)


def health(melian, name):
    return melian.data("status")["plugins"][name]


def test_a_third_party_tool_has_the_schema_of_its_signature(melian):
    tool = next(tool for tool in melian.data("tools") if tool["name"] == "pigeon_send")
    assert (tool["plugin"], tool["effect"]) == ("probe", "ACT"), "an unlabelled tool is the least safe kind"
    assert tool["parameters"] == {
        "type": "object",
        "properties": {
            "to": {"type": "string", "description": "who gets it"},
            "text": {"type": "string", "default": "hi"},
            "copies": {"type": "integer", "default": 1},
        },
        "required": ["to"],
    }


def test_its_reflex_and_its_command_work(spawned):
    assert spawned.cli("ask", "Look at the Moon!").stdout == "hello Moon\n"
    assert spawned.json("probe", "greet", "Bo", "--times", "2") == ["Bo", "Bo"]
    assert spawned.cli("probe", "greet", "Bo", "--times", "many").returncode == 2
    assert "Pigeon post" in spawned.cli("--help").stdout


def test_its_table_is_checked_by_its_own_model_and_applied_without_a_restart(melian):
    melian.configure(plugins={"probe": {"greeting": "ahoy"}})
    assert melian.call("look", name="Mars")["result"] == "ahoy Mars"
    melian.configure(plugins={"probe": {"greetign": "oops"}})
    assert "plugins.probe.greetign: unknown key. Did you mean greeting?" in melian.data("status")["warnings"][0]
    assert melian.call("look", name="Mars")["result"] == "ahoy Mars"


def test_a_plugin_can_be_turned_off_and_a_misspelt_one_is_pointed_out(melian):
    melian.configure(plugins={"probe": {"enabled": False}, "taks": {}})
    assert "look" not in [tool["name"] for tool in melian.data("tools")]
    assert "look" in [tool["name"] for tool in melian.data("tools", all=True)]
    assert "not running" in melian.call("look", name="Mars")["result"]
    assert "Did you mean [plugins.tasks]?" in health(melian, "taks")["detail"]


def test_one_that_cannot_connect_is_reported_once_and_retried(unstarted):
    (down := unstarted.home.workspace / "loft-is-down").touch()
    melian = unstarted.start()
    for _ in range(3):
        melian.clock.advance(minutes=5)
        melian.settle()
    assert health(melian, "probe") == {"state": "retrying", "detail": "The loft does not answer."}
    assert melian.notices(1) == ["The probe plugin is not working: The loft does not answer. I will keep trying."]
    assert melian.ask("add milk to my list").text.startswith("Added")
    down.unlink()
    melian.clock.advance(minutes=10)
    eventually(lambda: health(melian, "probe")["state"] == "running")


def test_a_refused_login_waits_for_new_settings(melian):
    melian.configure(plugins={"probe": {"password": "wrong"}})
    assert health(melian, "probe")["state"] == "needs login"
    melian.configure(plugins={"probe": {"password": "right"}})
    assert health(melian, "probe")["state"] == "running"


def test_one_that_fails_to_load_is_reported_and_retried(install, unstarted):
    install("import a_library_that_is_missing")
    melian = unstarted.start()
    assert "No module named 'a_library_that_is_missing'" in health(melian, "odd")["detail"]
    assert health(melian, "tasks")["state"] == "running"
    install("")
    melian.clock.advance(seconds=5)
    eventually(lambda: health(melian, "odd")["state"] == "running")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("raise SystemExit(3)", "SystemExit"),
        ("plugin = 5", "must be a Plugin"),
        ("@plugin.tool()\nasync def tasks_add(ctx): ...", "same name as one of tasks"),
        ("@plugin.tool()\ndef blocking(ctx): ...", "async def"),
        ("@plugin.tool()\nasync def t(ctx): ...\n@plugin.reflex('t', 'a (b')\nasync def r(ctx): ...", "brackets"),
        ("@plugin.background\nasync def b(ctx): raise KeyError('x')", "KeyError"),
        ("import pydantic\nclass S(pydantic.BaseModel): key: str\nplugin.settings = S", "[plugins.odd]"),
    ],
)
def test_a_faulty_plugin_takes_no_other_with_it(install, unstarted, source, said):
    install(source)
    melian = unstarted.start()
    eventually(lambda: said in health(melian, "odd")["detail"])
    assert melian.ask("add milk to my list").text.startswith("Added")


def test_every_built_in_plugin_passes_the_checks_that_others_meet_as_they_load():
    registry = Registry()
    for plugin in installed().values():
        registry.add(plugin)
    assert len(registry.plugins) == len(entry_points(group="melian.plugins"))


def test_a_commands_context_may_name_a_state_that_is_imported_only_for_type_checking(install, unstarted, monkeypatch):
    install(
        "from pathlib import Path\n"
        "@plugin.command('where')\n"
        "async def where(ctx: 'Context[None, NotImported]', file: 'Path') -> Listing:\n"
        "    return Listing([], str(file))\n"
    )
    monkeypatch.setenv("MELIAN_HOME", str(unstarted.start().home.root))
    assert CliRunner().invoke(app, ["odd", "where", "a.txt"]).output == f"{Path.cwd() / 'a.txt'}\n"
