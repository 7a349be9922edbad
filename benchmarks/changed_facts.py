"""Whether a change told in other words reaches the prompt: `python -m benchmarks.changed_facts [PART] [LOCOMO.json]`.

PART is tuning, aside or all. The older facts go in first, and their changes among 1,000 other facts.
They are linked by meaning alone, with no learning call.
"""

import hashlib
import json
import logging
import random
import re
import statistics
import sys
import tempfile
import tomllib
from pathlib import Path
from string import Formatter
from unittest.mock import patch

import structlog

from benchmarks.figures import report
from benchmarks.measuring import percent
from benchmarks.recall import messages
from melian.agent.background.learning import MOST_KNOWN
from melian.memory.search.later import LaterFacts
from melian.sdk.testing import ScriptedModel
from melian.sdk.text import estimate_tokens
from tests.support.harness import InProcess, prompt_text

OTHERS = 1_000
WRITTEN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def changes(part: str) -> list[list[str]]:
    """The halves are drawn by a hash of the wording, so nobody chose them."""
    drawn = sorted(WRITTEN["changes"], key=lambda change: hashlib.sha256(change[0].encode()).digest())
    return {"tuning": drawn[: len(drawn) // 2], "aside": drawn[len(drawn) // 2 :], "all": drawn}[part]


def from_patterns(draw: random.Random) -> list[str]:
    values = WRITTEN["others"] | {"day": range(1, 29), "year": range(2005, 2026), "number": range(20, 400)}
    facts: set[str] = set()
    while len(facts) < OTHERS:
        pattern = draw.choice(values["patterns"])
        slots = [name for _, name, _, _ in Formatter().parse(pattern) if name]
        facts.add(pattern.format(**{name: draw.choice(values[name]) for name in slots}))
    return sorted(facts)


def from_locomo(draw: random.Random, path: str) -> list[str]:
    """What its speakers say of themselves."""
    said = [message["text"] for sample in json.loads(Path(path).read_text()) for message in messages(sample)]
    sentences = {sentence for text in said for sentence in re.split(r"(?<=[.!?])\s+", text)}
    own = [each for each in sentences if re.fullmatch(r"(I|My|We|Our)\b[^?]*", each) and 6 <= len(each.split()) <= 20]
    return draw.sample(sorted(own), OTHERS)


def measure(name: str, changed: list[list[str]], others: list[str], draw: random.Random) -> None:
    later = [*others, *(new for _, new, _ in changed)]
    draw.shuffle(later)
    with tempfile.TemporaryDirectory(prefix="melian-") as folder, ScriptedModel() as model:
        melian = InProcess(Path(folder) / "home", model)
        melian.configure(routing={"reflexes": False}, budget={"daily_tokens": 10**9})

        def prompts(again: str = "") -> list[str]:
            asked = []
            for _, _, question in changed:
                melian.ask(question, conversation=again + question)
                asked.append(prompt_text(model.requests[-1]))
            return asked

        try:
            melian.start().indexed()
            for fact in [*(old for old, _, _ in changed), *later]:
                melian.run(melian.daemon.memory.archive.insert(fact))
                melian.clock.advance(minutes=10)
            linked = prompts()
            results = [melian.call("archival_memory_search", query=question)["result"] for _, _, question in changed]
            near = [melian.run(melian.daemon.memory.facts_near(new, MOST_KNOWN)) for _, new, _ in changed]
            with patch.object(LaterFacts, "of", lambda self, db, entries, unasked: dict.fromkeys(entries, ())):
                alone = prompts("again: ")
        finally:
            melian.stop()
    for where, texts, target in (("prompt", linked, 90), ("search", results, 90), ("prompt, unlinked", alone, None)):
        came = [new in text for (old, new, _), text in zip(changed, texts, strict=True) if old in text]
        label = f"{name}: in the {where}, of {len(came)}"
        report(label, percent(came), "%", at_least=target)
    offered = [old in [hit.text for hit in hits] for (old, _, _), hits in zip(changed, near, strict=True)]
    report(f"{name}: the older fact is among those that a learning call is shown", percent(offered), "%")
    extra = [estimate_tokens(one) - estimate_tokens(other) for one, other in zip(linked, alone, strict=True)]
    report(f"{name}: extra tokens, mean", statistics.mean(extra))
    report(f"{name}: extra tokens, most", max(extra), at_most=150)


def main(part: str = "aside", locomo: str = "") -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    draw = random.Random(1)
    measure("Among patterns", changes(part), from_patterns(draw), draw)
    if locomo:
        measure("Among LoCoMo", changes(part), from_locomo(draw, locomo), draw)


if __name__ == "__main__":
    main(*sys.argv[1:])
