"""Tells markup that a reply merely quotes from markup that the model means."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

_QUOTED = re.compile(
    r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n.*?(?:^[ \t]*(?P=fence)|\Z)"
    r"|^[ \t]*>[^\n]*"
    r"|(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)",
    re.DOTALL | re.MULTILINE,
)
_QUOTATION_MARKS = "\"'“„«‘`("
_UNSTEADY = re.compile(r"\\[nrt]|[\s\\]+")  # what changes when text is copied into or out of JSON


class Sources:
    """What the model was given to read: the owner's words, and results such as a mail."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self._texts = texts

    def hold(self, text: str) -> bool:
        return _UNSTEADY.sub("", text) in self._all

    @cached_property
    def _all(self) -> str:
        return _UNSTEADY.sub("", "\0".join(self._texts))


class Quotes:
    """The code blocks, code spans and block quotes of a text, from `start` on."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text
        self._spans = [found.span() for found in _QUOTED.finditer(text, start)]

    def cover(self, place: int) -> bool:
        before = bisect_right(self._spans, place, key=lambda span: span[0])
        in_marks = place > 0 and self._text[place - 1] in _QUOTATION_MARKS and not self._closes(place - 1)
        return in_marks or (before > 0 and place < self._spans[before - 1][1])

    def _closes(self, mark: int) -> bool:
        return mark > 0 and not self._text[mark - 1].isspace()
