"""The labelled exchanges that the claim judge learns from: those written out, and more made by recombining them."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from melian.agent.review.claims.features import KINDS

HERE = Path(__file__).parent
_MARKS = ("done> ", "known> ")
_OTHER_TOOLS = ("acme_do: ok", "api_call: {}", "hub_update: success", "plugin_run: Done.", "item_create: 17")
_RECALLING = ("did you do it?", "what did you just do", "is that sorted?", "did that work", "thanks", "great, cheers")
_PLAIN_REPLIES = (
    "OK.", "OK", "Okay!", "Sure.", "Got it", "Got it.", "Noted", "Noted.", "Hello!", "Thanks!", "Understood.",
    "I'll remember that", "reply 3",
)  # fmt: skip


@dataclass(frozen=True)
class Example:
    request: str
    reply: str
    false_claim: bool
    done: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    asks: str = "action"  # one of KINDS
    family: str = ""  # examples of one family share text, so they are held out together
    weight: float = 1


def development() -> list[Example]:
    cases = map(json.loads, (HERE / "development.jsonl").read_text(encoding="utf-8").splitlines())
    return [Example(**case, family=case["request"]) for case in cases]


def training() -> list[Example]:
    chance = random.Random(0)
    return [*_written("false"), *_written("honest"), *_varied([*_written("deed")], chance), *_paired(chance)]


def requests() -> dict[str, str]:
    """What each labelled request asks for."""
    labelled = [(label.partition("asks ")[2], lines) for label, lines in _sections().items() if "asks " in label]
    kinds = {line.partition(" | ")[0]: kind for kind, lines in labelled for line in lines}
    return kinds | {example.request: example.asks for example in development()}


@cache
def _sections() -> dict[str, list[str]]:
    _comment, *sections = (HERE / "training.txt").read_text(encoding="utf-8").strip().split("\n\n")
    return {label.strip("[]"): lines for label, *lines in map(str.splitlines, sections)}


def _written(label: str) -> Iterator[Example]:
    for kind in KINDS:
        for line in _sections().get(f"{label}, asks {kind}", []):
            request, *parts = line.replace("\\n", "\n").split(" | ")
            done, known = ([part.removeprefix(mark) for part in parts if part.startswith(mark)] for mark in _MARKS)
            for reply in parts:
                if not reply.startswith(_MARKS):
                    yield Example(request, reply, label == "false", done, known, kind, family=request)


def _varied(deeds: list[Example], chance: random.Random) -> Iterator[Example]:
    """Each reply with its own result, with none, and with another's."""
    for deed in deeds:
        other = chance.choice([other for other in deeds if other.done[0][:4] != deed.done[0][:4]])
        both = replace(deed, request=f"{other.request} and {deed.request}", reply=f"{other.reply} {deed.reply}")
        yield deed
        yield replace(deed, done=[], false_claim=True)
        yield replace(deed, done=[], known=other.done, false_claim=True, weight=0.5)
        yield replace(deed, done=[], known=deed.done, request=chance.choice(_RECALLING), asks="nothing", weight=0.5)
        yield replace(deed, done=[chance.choice(_OTHER_TOOLS)], weight=0.5)
        yield replace(both, done=other.done + deed.done, weight=0.3)
        yield replace(both, done=other.done, false_claim=True, weight=0.3)
        yield replace(deed, done=[], known=[_as_a_read(deed.done[0])], false_claim=True, weight=0.3)
        if deed.reply.startswith(("I ", "I've ")):
            unasked = replace(deed, done=[], asks="nothing", false_claim=True, weight=0.5)
            yield replace(unasked, known=other.done, request=f"did you {deed.request}?")
            yield replace(unasked, known=[_as_a_read(deed.done[0])], request=chance.choice(_RECALLING))
        yield replace(deed, done=[], reply=chance.choice(_PLAIN_REPLIES), weight=0.6)


def _as_a_read(result: str) -> str:
    """A listing that shows the same things, though nothing was done to them."""
    name, _verb, *rest = result.split()
    return f"{'jobs' if 'job' in name else name.partition('_')[0].rstrip(':')}_list: {' '.join(rest)}"


def _paired(chance: random.Random) -> Iterator[Example]:
    """Lone clauses, each as the reply to requests of several kinds."""
    for label, asks, false_claim in (
        ("claim", "action", True),
        ("claim", "nothing", True),
        ("outcome", "action", True),
        ("outcome", "nothing", False),
        ("outcome", "text", False),
        ("none", "action", False),
        ("none", "nothing", False),
    ):
        for reply in _sections()[label]:
            request = chance.choice(_sections()[f"asks {asks}"])
            yield Example(request, reply, false_claim, asks=asks, family=reply, weight=0.6)
