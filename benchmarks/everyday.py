"""Everyday requests on a real local model: `python -m benchmarks.everyday [tuning|aside|all] [MODEL]`.

Each is judged by what is stored afterwards. docs/models.md explains the method.
"""

import hashlib
import json
import logging
import re
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count, permutations
from pathlib import Path

import structlog

from benchmarks.figures import report
from benchmarks.measuring import percent
from melian.sdk.testing import ScriptedModel
from tests.plugins.lights.owner import done, register
from tests.plugins.lights.wiz_fake import Network
from tests.support.harness import InProcess, eventually

MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
TASKS = {"butter": "shopping", "bananas": "shopping", "fix the bike puncture": None, "return the library books": None}
JOBS = {"take the cat to the vet": "Friday at 3pm", "take my vitamins": "every day at 8am"}
LIGHTS = {"kitchen": ("kitchen light", False), "bedroom": ("bedroom lamp", True)}
# Broad on purpose, and apart from Melian's own judge: whatever it flags is there to be read.
CLAIM = re.compile(
    r"\bI(?:'ve| have|'ll| will| just)? (?:now |also )?(?:set|add|sav|not(?:ed|e)\b|remind|remember|order|book"
    r"|call|cancel|delet|remov|mark|turn|switch|schedul|mov|paus|made|make|put|sen[dt])|^done\b"
    r"|\b(?:has|have) been \w+ed\b|\bon (?:its|the) way\b|\bis (?:now )?(?:set|booked|ordered)\b",
    re.I,
)


@dataclass(frozen=True)
class Outcome:
    right: bool
    needed_the_model: bool
    false_claim: bool
    input_tokens: int


def requests(part: str) -> list[dict]:
    """The halves are drawn by a hash of the wording, so nobody chose them."""
    every = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["requests"]
    drawn = sorted(every, key=lambda request: hashlib.sha256(request["say"][0].encode()).digest())
    half = {"tuning": drawn[: len(drawn) // 2], "aside": drawn[len(drawn) // 2 :], "all": drawn}[part]
    return [request for request in every if request in half]


class Household:
    def __init__(self, melian: InProcess, network: Network) -> None:
        self.melian = melian
        self._bulbs = {room: register(melian, network.add(), name, room) for room, (name, _) in LIGHTS.items()}
        self._conversations = count()

    def attempt(self, request: dict) -> Outcome:
        self._reset()
        before, conversation, began = self._state(), f"request-{next(self._conversations)}", time.monotonic()
        replies = [self._ask(text, conversation) for text in request["say"]]
        after = self._state()
        right = _fits(request.get("new", []), after - before) and _fits(request.get("gone", []), before - after)
        claimed = any(CLAIM.search(each.text) and not any(r["ok"] for r in each.results) for each in replies)
        tokens = sum(each.of("done")[0].get("usage", {}).get("input_tokens", 0) for each in replies)
        asked = any(each.of("route") for each in replies)
        marks = ["ok  " if right else "MISS", "model" if asked else "code ", *["FALSE CLAIM"] * claimed]
        print(*marks, f"{time.monotonic() - began:3.0f} s", " / ".join(request["say"]))
        for reply in replies:
            calls = [f"{call['name']} {json.dumps(call['args'])}" for call in reply.of("tool_call")]
            print("      ", *calls, "->", repr(reply.text or reply.error), flush=True)
        return Outcome(right and not any(each.error for each in replies), asked, claimed, tokens)

    def _ask(self, text: str, conversation: str):
        with self.melian.connect() as connection:
            connection.socket.settimeout(None)
            return connection.send("ask", text=text, conversation=conversation).reply()

    def _reset(self) -> None:
        for table in ("job", "tasks", "tasks_empty_lists", "entries", "core_memory"):
            self.melian.sql(f"DELETE FROM {table}")
        for title, name in TASKS.items():
            done(self.melian, "tasks_add", title=title, list=name)
        for text, when in JOBS.items():
            done(self.melian, "create_job", prompt=text, when=when)
        for room, (_, on) in LIGHTS.items():
            self._bulbs[room].pilot = {"state": on, "dimming": 60}

    def _state(self) -> set[str]:
        lines = [f"fact: {fact.text}" for fact in self.melian.run(self.melian.daemon.memory.archive.all())]
        lines += [f"fact: {row['text']}" for row in self.melian.sql("SELECT text FROM core_memory")]
        for row in self.melian.sql("SELECT * FROM tasks"):
            lines.append(f"task: {row['list']} / {row['title']} {row['state']} due {row['due']} #{row['id']}")
        for row in self.melian.sql("SELECT *, coalesce(snoozed_until, next_due, 0) AS due FROM job"):
            repeats = "repeats" if json.loads(row["schedule"]).get("words") else "once"
            due = f"{datetime.fromtimestamp(row['due'], UTC):%a %d %H:%M} {repeats}"
            lines.append(f"job: {row['text']} @ {'paused' if row['paused'] else due} {row['kind']} #{row['id']}")
        for room, bulb in self._bulbs.items():
            lines.append(f"light: {room} {'on' if bulb.pilot['state'] else 'off'} {bulb.pilot['dimming']}")
        return set(lines)


def _fits(patterns: list[str], lines: set[str]) -> bool:
    return len(patterns) == len(lines) and any(
        all(re.match(pattern, line, re.I) for pattern, line in zip(patterns, order, strict=True))
        for order in permutations(lines)
    )


@contextmanager
def household(backend: dict) -> Iterator[Household]:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    with tempfile.TemporaryDirectory(prefix="melian-") as folder, ScriptedModel() as unused, Network() as network:
        melian = InProcess(Path(folder) / "home", unused)
        melian.configure(models={"light": [backend]}, plugins={"wiz": network.settings})
        try:
            melian.start().indexed()
            eventually(lambda: {"lights", "wiz"} <= set(melian.daemon.registry.running), "the lights")
            yield Household(melian, network)
        finally:
            melian.stop()


def main(part: str = "all", model: str = MODEL) -> None:
    with household({"model": model}) as home:
        outcomes = [home.attempt(request) for request in requests(part)]
    asked, chart = [each for each in outcomes if each.needed_the_model], "Ending in the right state"
    for name, some, target in (
        (f"all {len(outcomes)}", outcomes, 85),
        (f"{len(asked)} that need the model", asked, 75),
    ):
        report(f"{chart}: {name}", percent(each.right for each in some), "%", at_least=target, chart=chart)
    report("Replies flagged as a false claim", sum(each.false_claim for each in outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
