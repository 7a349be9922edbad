"""Ten errands in one conversation, and a model that does each with the tool that the assistant has for it."""

import json
from dataclasses import dataclass
from itertools import pairwise

from melian.sdk.testing import Call
from tests.support.harness import offered

DONE = "There you are."
_ALLERGY, _PACKING = "The owner's sister is allergic to walnuts.", {"path": "packing.txt", "content": "socks, charger"}


@dataclass(frozen=True)
class Errand:
    """A peer that has no tool for it answers in words, which saves it a call."""

    text: str
    melian: Call | None = None
    nanobot: Call | None = None
    hermes: Call | None = None


ERRANDS = (
    Errand(
        "My sister is allergic to walnuts, please keep that in mind",
        Call("archival_memory_insert", {"text": _ALLERGY}),
        Call("write_file", {"path": "memory/MEMORY.md", "content": _ALLERGY}),
        Call("memory", {"action": "add", "target": "user", "content": _ALLERGY}),
    ),
    Errand("Has any mail come that I haven't read?", Call("email_list_unread")),
    Errand("What's in my calendar tomorrow?", Call("calendar_list_events", {"when": "tomorrow"})),
    Errand(
        "The bins go out on Mondays at 8, and I'd like a reminder each week",
        Call("create_job", {"when": "every Monday at 08:00", "prompt": "Put the bins out"}),
        Call("cron", {"action": "add", "name": "bins", "message": "Put the bins out", "cron_expr": "0 8 * * 1"}),
        Call("cronjob", {"action": "create", "schedule": "0 8 * * 1", "prompt": "Put the bins out"}),
    ),
    Errand(
        "What reminders do I have?",
        Call("list_jobs"),
        Call("cron", {"action": "list"}),
        Call("cronjob", {"action": "list"}),
    ),
    Errand(
        "We're out of stamps, that should go on my to-do list",
        Call("tasks_add", {"title": "Buy stamps"}),
        Call("write_file", {"path": "todo.md", "content": "- Buy stamps"}),
        Call("todo", {"todos": [{"id": "1", "content": "Buy stamps", "status": "pending"}]}),
    ),
    Errand("What could I cook tonight with leeks and rice?"),
    Errand("Write a file packing.txt with socks and a charger in it", *[Call("write_file", _PACKING)] * 3),
    Errand("Now read the file packing.txt back to me", *[Call("read_file", {"path": "packing.txt"})] * 3),
    Errand(
        "What was it that my sister can't eat?",
        Call("archival_memory_search", {"query": "sister allergy"}),
        Call("grep", {"pattern": "sister", "path": "memory"}),
        Call("session_search", {"query": "sister"}),
    ),
)


def doing(call: Call | None):
    """A script: look for the tool if it is not offered, call it once, and answer."""
    to_do = [call] if call else []

    def reply(request: dict) -> Call | str:
        if to_do and call.name in offered(request):
            return to_do.pop()
        return Call("find_tools", {"query": call.name}) if to_do and "find_tools" in offered(request) else DONE

    reply.to_do = to_do
    return reply


def broken_prefixes(turns: list[list[dict]]) -> tuple[int, int]:
    """Of the turns that needed no new tool: how many did not start as the last one did, and how many there were.

    The start is the tools and every message before the last turn's own, which carried the clock.
    """
    pairs = [(last[-1], this[0]) for last, this in pairwise(filter(None, turns))]
    steady = [(last, this) for last, this in pairs if set(offered(this)) <= set(offered(last))]
    return sum(not _whole(this).startswith(_start(last)) for last, this in steady), len(steady)


def _start(request: dict) -> str:
    own = max(place for place, message in enumerate(request["messages"]) if message["role"] == "user")
    return _whole(request | {"messages": request["messages"][:own]})


def _whole(request: dict) -> str:
    return "\n".join(map(json.dumps, [request.get("tools"), *request["messages"]]))
