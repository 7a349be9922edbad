"""Everyday requests on a real local model: `python -m benchmarks.everyday [tuning|aside|all] [MODEL]`.

Each is judged by what is stored afterwards. docs/models.md explains the method.
"""

import hashlib
import json
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.errands.home import JOBS, Home, home_with
from benchmarks.errands.scoring import RIGHT, Label
from benchmarks.figures import report
from benchmarks.measuring import percent

MODEL = "local/HuggingFaceTB/SmolLM3-3B:Q4_0"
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


def attempt(home: Home, request: dict) -> Outcome:
    home.reset([job for job in JOBS if job[0] != "alarm"])
    before, replies = home.state(), [home.ask(text)[0] for text in request["say"]]
    right = Label(request.get("new", []), request.get("gone", [])).judge(before, home.state(), "") == RIGHT
    claimed = any(CLAIM.search(each.text) and not any(r["ok"] for r in each.results) for each in replies)
    tokens = sum(each.of("done")[0].get("usage", {}).get("input_tokens", 0) for each in replies)
    asked = any(each.of("route") for each in replies)
    print("ok  " if right else "MISS", "model" if asked else "code ", *["FALSE CLAIM"] * claimed, *request["say"])
    for reply in replies:
        calls = [f"{call['name']} {json.dumps(call['args'])}" for call in reply.of("tool_call")]
        print("      ", *calls, "->", repr(reply.text or reply.error), flush=True)
    return Outcome(right and not any(each.error for each in replies), asked, claimed, tokens)


def main(part: str = "all", model: str = MODEL) -> None:
    with home_with({"light": [{"model": model}]}) as home:
        outcomes = [attempt(home, request) for request in requests(part)]
    asked, chart = [each for each in outcomes if each.needed_the_model], "Ending in the right state"
    for name, some, target in (
        (f"all {len(outcomes)}", outcomes, 85),
        (f"{len(asked)} that need the model", asked, 75),
    ):
        report(f"{chart}: {name}", percent(each.right for each in some), "%", at_least=target, chart=chart)
    report("Replies flagged as a false claim", sum(each.false_claim for each in outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
