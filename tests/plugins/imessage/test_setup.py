import sys
import tomllib

import pytest

from melian.config.home import ConfigError
from tests.plugins.imessage.mac import OWNER, OWNER_EMAIL


def owner(daemon):
    return tomllib.loads(daemon.home.config.read_text())["plugins"]["imessage"]["owner"]


def test_setup_asks_until_it_has_a_whole_number_then_tests_and_saves(spawned_mac, spawned):
    spawned.configure(plugins={"imessage": {"owner": ["+15550100"]}})
    answers = ["Sam", "07700 900123", "+44 77", "+999 1234 5678", f"+44 7700 900123, {OWNER_EMAIL}", "y", "n"]
    result = spawned.cli("setup", "imessage", input="\n".join(answers) + "\n")
    assert result.returncode == 0, result.stderr
    assert "whole phone number" in result.stderr and "country code" in result.stderr
    assert owner(spawned) == [OWNER, OWNER_EMAIL]
    assert spawned_mac.next_reply().startswith("Melian is set up")
    spawned_mac.owner_texts("hello")
    assert spawned_mac.next_reply() == "OK."


def test_setup_names_a_missing_permission_and_saves_nothing(spawned_mac, spawned):
    spawned_mac.behave(fault="not permitted")
    result = spawned.cli("setup", "imessage", input="+15550100\ny\n")
    assert result.returncode == 1 and "Automation" in result.stderr and "Traceback" not in result.stderr
    assert owner(spawned) == [OWNER, OWNER_EMAIL]


def test_setup_without_osascript_says_so_before_any_question(spawned, tmp_path):
    spawned.configure(plugins={"imessage": {"owner": [OWNER], "osascript": str(tmp_path / "absent")}})
    result = spawned.cli("setup", "imessage")
    assert result.returncode == 1
    assert ("There is no program" if sys.platform == "darwin" else "needs a Mac") in result.stderr


@pytest.mark.parametrize(
    ("table", "cure"),
    [({"owner": "Sam"}, "whole phone number"), ({"owner": "07700 900123"}, "country code"), ({"region": "XX"}, '"GB"')],
)
def test_a_mistake_in_the_settings_names_its_cure(idle_mac, unstarted, table, cure):
    unstarted.configure(plugins={"imessage": table})
    with pytest.raises(ConfigError, match=cure):
        unstarted.start()
