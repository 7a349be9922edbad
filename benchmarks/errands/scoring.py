"""Judges an errand by the lines of stored state that appeared and vanished. home.py writes those lines."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from math import sqrt
from pathlib import Path

RIGHT, RIGHTLY_ASKED, ASKED, NOTHING, WRONG = OUTCOMES = ("right", "rightly asked", "asked", "nothing done", "wrong")


@dataclass(frozen=True)
class Label:
    """Each pattern is matched at the start of a line, in any letter case. With none, nothing may change."""

    new: Sequence[str] = ()
    gone: Sequence[str] = ()
    maybe: Sequence[str] = ()
    """Other lines that may appear or vanish."""
    says: str = ""
    """A pattern that the reply must hold, where the errand is a question."""
    answer: str = ""
    """What the owner says if asked. Only an errand that lacks a detail, or deletes several things, has one."""
    jobs: Sequence[Sequence[str]] = ()
    """The text and time of each job that the errand speaks of, beside the home's usual ones."""
    tasks: Sequence[Sequence[str]] = ()
    """Likewise, each task's title and list."""
    without: Sequence[str] = ()
    """The texts of usual jobs that would make the errand unclear."""

    def judge(self, before: set[str], after: set[str], reply: str) -> str:
        """RIGHT, WRONG or NOTHING."""
        if self._fits(self.new, after - before) and self._fits(self.gone, before - after):
            return RIGHT if re.search(self.says, reply, re.I) else NOTHING
        return NOTHING if before == after else WRONG

    def _fits(self, patterns: Sequence[str], lines: set[str]) -> bool:
        return any(
            all(re.match(pattern, line, re.I) for pattern, line in zip(patterns, chosen, strict=True))
            and all(any(re.match(pattern, line, re.I) for pattern in self.maybe) for line in lines - set(chosen))
            for chosen in permutations(lines, len(patterns))
        )


def labels(part: str) -> dict[str, Label]:
    entries = tomllib.loads(Path(__file__).with_name(f"{part}.toml").read_text(encoding="utf-8"))
    return {key: Label(**entry) for key, entry in entries.items()}


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% confidence interval, in percent."""
    z = 1.96
    centre, spread = count + z * z / 2, z * sqrt(count * (total - count) / total + z * z / 4)
    return 100 * (centre - spread) / (total + z * z), 100 * (centre + spread) / (total + z * z)
