"""What each part of the compact prompt buys: `python -m benchmarks.redundancy [tuning|aside|all] [MODEL]`.

The everyday requests are run whole, and again with each part left out. docs/models.md explains the index.
"""

import math
import sys
from contextlib import AbstractContextManager
from unittest.mock import patch

from benchmarks.everyday import MODEL, Outcome, household, requests
from benchmarks.figures import report
from benchmarks.measuring import percent
from melian.agent.compact import tool_choice
from melian.agent.prompt.personality import Personality

WASTE = 10  # tokens for each point of success


def without_text(name: str) -> AbstractContextManager:
    whole = Personality.text
    return patch.object(Personality, "text", lambda self, part, **values: whole(self, part, **values) * (part != name))


PARTS = {
    "instructions for calls": without_text("compact-tools"),
    "examples of no tool": patch.object(tool_choice, "no_tool_examples", list),
    "examples of the tools": patch.object(tool_choice, "examples", lambda *_: []),
    "persona": without_text("persona"),
    "instructions for replies": without_text("compact"),
}


def index(whole: list[Outcome], without: list[Outcome]) -> tuple[float, float, float]:
    """Extra tokens a request, points of success gained, and the one over the other."""
    pairs = list(zip(whole, without, strict=True))
    tokens = sum(one.input_tokens - other.input_tokens for one, other in pairs) / len(pairs)
    points = 100 * sum(_succeeded(one) - _succeeded(other) for one, other in pairs) / len(pairs)
    return tokens, points, 0 if tokens <= 0 else tokens / points if points > 0 else math.inf


def _succeeded(outcome: Outcome) -> bool:
    return outcome.right and not outcome.false_claim


def main(part: str = "tuning", model: str = MODEL) -> None:
    with household({"model": model}) as home:
        first = [(request, home.attempt(request)) for request in requests(part)]
        asked, whole = zip(*((request, outcome) for request, outcome in first if outcome.needed_the_model), strict=True)
        report(f"Right with the whole prompt, of {len(whole)}", percent(each.right for each in whole), "%")
        for name, leaving_out in PARTS.items():
            print(f"Without the {name}:")
            with leaving_out:
                without = [home.attempt(request) for request in asked]
            tokens, points, ratio = index(whole, without)
            report(f"Tokens a request: {name}", tokens, "tokens", chart="Tokens a request")
            report(f"Success gained: {name}", points, "points", chart="Success gained")
            report(f"Index of the {name}", ratio, "(waste, on these requests)" if ratio > WASTE else "")


if __name__ == "__main__":
    main(*sys.argv[1:])
