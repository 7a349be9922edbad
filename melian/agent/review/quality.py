"""A cheap score for what a model said, from 0 to 1. It sees faults of form, and not whether an answer is true."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from melian.memory.words import words

POOR = 0.5
CUT_OFF = "was cut off"
_RUN = 4  # words
_FEWEST_RUNS = 12
_USUAL_REPETITION = 0.25  # lists and parallel sentences reach this
_READ_CHARACTERS = 20_000
_LAID_OUT = re.compile(r"```.*?(?:```|\Z)|^[ \t]*\|[^\n]*", re.S | re.M)
_STUCK = re.compile(r"(\w{1,8}?)\1{40}")


@dataclass(frozen=True)
class Quality:
    score: float
    fault: str = ""
    """The worst one, in words that follow "the answer"."""
    false_claims: Sequence[str] = ()

    @property
    def poor(self) -> bool:
        return self.score < POOR


def score(
    text: str, *, cut_off: bool = False, malformed_calls: int = 0, false_claims: Sequence[str] = (), acted: bool = False
) -> Quality:
    """`acted` is whether tools did the work, after which models often have nothing to add."""
    losses = {
        "was empty": (0.3 if acted else 1.0) * (not text.strip() and not malformed_calls),
        CUT_OFF: 0.6 * cut_off,
        "repeated itself": max(repetition(text) - _USUAL_REPETITION, 0) / (1 - _USUAL_REPETITION) * 1.5,
        "had a malformed call": 0.6 * bool(malformed_calls),
        "claimed what no tool did": 0.7 * bool(false_claims),
    }
    worst = max(losses, key=lambda fault: losses[fault])
    return Quality(round(max(1 - sum(losses.values()), 0), 2), worst if losses[worst] else "", false_claims)


def repetition(text: str) -> float:
    """The share of its runs of words that it has used before. Code and tables repeat by nature, and are left out."""
    prose = _LAID_OUT.sub("", text[-_READ_CHARACTERS:])
    if (stuck := _STUCK.search(prose)) and not stuck[1].isdecimal():
        return 1.0
    said = words(prose)
    runs = [tuple(said[start : start + _RUN]) for start in range(len(said) - _RUN + 1)]
    return 1 - len(set(runs)) / len(runs) if len(runs) >= _FEWEST_RUNS else 0.0
