"""`melian memory erase`."""

from typing import Any

from melian.cli import client
from melian.cli.options import Yes, confirm
from melian.cli.output import say


def erase(phrase: str, yes: Yes = False) -> None:
    """Erase, for good, every fact, message, task, upload and copy that holds a word or phrase."""
    preview = client.request("memory_erase", phrase=phrase)
    if found := ", ".join(f"{kind}: {number:,}" for kind, number in preview["counts"].items()):
        going = [f"{each['kind'].capitalize()}: {_line(each)}" for each in preview["going"]]
        _say_list(f"This holds it, and will go ({found}):", [*preview["samples"], *going])
        if not yes:
            _say_what_stays(preview)
            confirm("Erase it for good?", without_a_terminal="Nothing was erased. Add --yes to erase it for good.")
    done = client.request("memory_erase", phrase=phrase, really=True)
    say("Erased." if found else "No memory holds that.")
    if done["backup"]:
        say(f"A new backup, {done['backup']}, takes the place of those that held it.")
    _say_what_stays(done)


def _say_what_stays(report: dict[str, Any]) -> None:
    _say_list("It stays in these. See to them, then erase again:", [_line(each) for each in report["left"]])
    more = [f"and {report['more_unread']:,} more"] if report["more_unread"] else []
    _say_list("These could not be searched:", [*map(_line, report["unread"]), *more])
    _say_list("These are spelt otherwise, and stay unless you erase them too:", report["spellings"])


def _say_list(heading: str, lines: list[str]) -> None:
    if lines:
        say("\n  ".join([heading, *lines]))


def _line(trace: dict[str, str]) -> str:
    return f"{trace['place']} ({trace['remark']})" if trace["remark"] else trace["place"]
