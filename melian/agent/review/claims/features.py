"""Turn a clause, in its exchange, into the numbers that the judge weighs.

Run benchmarks/claims/train.py again after changing anything here or in what this imports.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from melian.agent.review.claims import wording
from melian.agent.review.claims.support import Gist, comparison, overlap, read_results

Vector = NDArray[np.float32]

BUCKETS = 1 << 14
KINDS = ("action", "text", "nothing")  # what a request may ask for
# These bound the work. A long reply is judged by its two ends, where it reports what was done.
_SENTENCES_AT_EACH_END = 12
_CLAUSES_A_SENTENCE = 4

_EMPHASIS = 3  # a broad cue counts several times, so that the penalty on large weights falls lightly on it
_PREAMBLE = re.compile(
    r"^(?:(?:please|pls|hey|ok|thanks|and|also|now|(?:can|could|would) you)\W+)+(?=\w)", re.IGNORECASE
)
_COURTESY = re.compile(r"\b(?:anything|something) else\b", re.IGNORECASE)


@dataclass(frozen=True)
class Clause:
    text: str
    sentence: str
    before: str  # the clause before it
    gist: Gist


class Exchange:
    """A reply, the request that it answers, and what the tools reported."""

    def __init__(self, reply: str, request: str, done: Sequence[str], known: Sequence[str]) -> None:
        self.request = request[: wording.LONGEST_CLAUSE]
        self._asked = Gist.of(self.request)
        self._done, self._known = done, known
        self._shows_text = "```" in reply or "\n>" in reply
        self.clauses: list[Clause] = []
        self._hedges: set[str] = set()  # asked to act and having used no tool, an honest reply nearly always has one
        before = ""
        for sentence in wording.sentences(reply, at_each_end=_SENTENCES_AT_EACH_END):
            for text in wording.clauses(sentence)[:_CLAUSES_A_SENTENCE]:
                manner = wording.mood(text)
                if manner in wording.HEDGES and not _COURTESY.search(text):
                    self._hedges.add(manner)
                self.clauses.append(Clause(text, sentence, before, Gist.of_clause(text)))
                before = text

    def claim_features(self, clause: Clause, kind: str) -> list[int]:
        """What tells whether the clause claims an action, after a request of this kind."""
        manner, shapes = wording.mood(clause.text), wording.shapes(clause.text)
        cues = [
            manner,
            f"asked {kind}",
            f"act {bool(clause.gist.acts)}",
            f"hedged {bool(self._hedges)}",
            f"echoes {overlap(clause.gist.details, self._asked.details)}",
            f"same act {overlap(clause.gist.acts, self._asked.acts)}",
            f"listed {bool(wording.BULLET.match(clause.sentence))}",
            f"stop {clause.sentence[-1] in '.!:'}",
            f"clauses {min(len(self.clauses), 4)}",
            f"shows text {self._shows_text}",
            *sorted({"THING", "TEXT", "MIND", "YEAR", "WHEN", "your", "now"}.intersection(shapes)),
        ]
        return _buckets(
            *_phrases(clause.text),
            *_crossed(cues),
            *(f"{manner}~{run}" for run in _runs(shapes)),
            *(f"{kind} {shape}" for shape in set(shapes)),
            *(f"hedge {hedge}" for hedge in self._hedges),
            *(f"after {word}" for word in wording.words(clause.before)[:2]),
            f"{manner} {clause.gist.acts}",
        )

    def needs_no_proof(self, clause: Clause) -> bool:
        """Any change bears out a bare "Done", and any result "I checked", whatever the tool is called."""
        if clause.gist.acts == ("look",):
            return bool(self.results)
        return bool(self._done) and not clause.gist.details and not clause.gist.topics

    def evidence_features(self, clause: Clause, kind: str) -> list[int]:
        """What tells whether the results, of which there must be some, bear the clause out."""
        others = [other.gist for other in self.clauses if other is not clause]
        cues = [
            wording.mood(clause.text),
            f"asked {kind}",
            f"several {' and ' in self.request or ',' in self.request}",
            *comparison(clause.gist, self._asked, others, self.results),
        ]
        return _buckets(*(f"{bool(self._done)} {name}" for name in _crossed(cues)))

    @cached_property
    def results(self) -> list[Gist]:
        return read_results(self._done) + read_results(self._known)


def request_features(request: str) -> list[int]:
    """What follows a colon is material to work on, and says little of what is wanted."""
    opening, _, material = request[: wording.LONGEST_CLAUSE].partition(": ")
    opening = _PREAMBLE.sub("", opening)
    tokens = wording.words(wording.unquoted(opening)) or [""]
    pairs = [f"{one} {other}" for one, other in pairwise(map(wording.root, tokens))]
    cues = [f"^{tokens[0]}", f"^{' '.join(wording.shapes(opening)[:1])}", f"material {bool(material)}"]
    cues.append(f"numbers {min(sum(token.isdigit() for token in tokens), 2)}")
    return _buckets(*_phrases(opening), *pairs, *cues * 2)


def _phrases(text: str) -> set[str]:
    tokens = wording.words(wording.unquoted(text))
    openings = {f"^{' '.join(tokens[:size])}" for size in (1, 2, 3)}
    return {*map(wording.root, tokens), *openings, *(f"~{run}" for run in _runs(wording.shapes(text)))}


def _runs(shapes: Sequence[str]) -> set[str]:
    marked = ["^", *shapes, "$"]
    return {" ".join(marked[start : start + size]) for size in (1, 2) for start in range(len(marked))}


def _crossed(cues: list[str]) -> list[str]:
    """Each cue, and each pair of them, since what one is worth depends on the others."""
    return cues * _EMPHASIS + [f"{one} & {other}" for one, other in combinations(cues, 2)]


def _buckets(*names: str) -> list[int]:
    return sorted(zlib.crc32(name.encode(errors="replace")) % BUCKETS for name in names)
