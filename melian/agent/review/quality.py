"""A cheap score for what a model said, from 0 to 1. It sees faults of form, and not whether an answer is true."""

import re
from dataclasses import dataclass

from melian.memory.words import words

POOR = 0.5
CUT_OFF = "was cut off"
_READ_CHARACTERS = 20_000
_LAID_OUT = re.compile(r"```.*?(?:```|\Z)|^[ \t]*\|[^\n]*", re.S | re.M)
_LONGEST_LOOP = 600  # characters, once round
_SHORTEST_RUN = 120  # characters, in all
_FEWEST_TIMES = 6


@dataclass(frozen=True)
class Quality:
    score: float
    fault: str = ""
    """The worst one, in words that follow "the answer"."""

    @property
    def poor(self) -> bool:
        return self.score < POOR


def score(
    text: str, *, cut_off: bool = False, malformed_calls: int = 0, acted: bool = False, given: str = ""
) -> Quality:
    """`acted` is whether tools did the work, after which models often have nothing to add."""
    losses = {
        "was empty": (0.3 if acted else 1.0) * (not text.strip() and not malformed_calls),
        CUT_OFF: 0.6 * cut_off,
        "repeated itself": 1.0 * is_stuck(text, given),
        "had a malformed call": 0.6 * bool(malformed_calls),
    }
    worst = max(losses, key=lambda fault: losses[fault])
    return Quality(round(max(1 - sum(losses.values()), 0), 2), worst if losses[worst] else "")


def is_stuck(text: str, given: str) -> bool:
    """Whether most of it is one piece, letter for letter, over and over to the end. A chorus or a timetable is not.

    Nor is a piece, or a number of times, that is in `given`: the request, and what the tools have shown.
    """
    prose = " ".join(_LAID_OUT.sub("", text[-_READ_CHARACTERS:]).split()) + " "
    for end in (prose, prose.rstrip()):
        for size in range(1, min(_LONGEST_LOOP, len(end) // _FEWEST_TIMES) + 1):
            piece, times = end[-size:], max(_FEWEST_TIMES, max(_SHORTEST_RUN, len(end) // 2) // size + 1)
            if any(map(str.isalpha, piece)) and end.endswith(piece * times):
                said = set(words(given))
                return not (said.issuperset(words(piece)) or str(end.count(piece)) in said)
    return False
