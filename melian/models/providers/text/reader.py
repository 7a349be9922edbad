"""Parts the streamed text of a reply into thoughts, words and calls.

The whole text is read once, at its end, so that it cannot matter how it was split. Until then only what is plainly
words is shown. Thoughts with no opening tag cannot be told in time: the turn takes them back, and the model's next
reply is held until that tag.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from melian.models.messages import ToolCall, new_call_id
from melian.models.providers.text import calls, dialects, harmony, thinking
from melian.models.providers.text.dialects import Written
from melian.models.providers.text.json_objects import MOST_CALLS, objects
from melian.models.providers.text.quoting import Sources

_OF_THOUGHTS = (*thinking.TAGS, *thinking.TAGS.values(), *harmony.OPENINGS)
_UNMARKED = ("{", "[{", "[\n", "```json", "```tool_", "```\n{", "```\n[")
_LONGEST_MARK = 40
_LONGEST_HELD = 1_000  # white space, which would be searched again with each piece
_NOT_OFFERED = "No such tool is on offer. Call one that is, or answer in words."
_CUT_OFF = "The call was cut off by the token limit. Send a shorter one."
_UNREADABLE = "The arguments could not be read. Send them again."


@dataclass(frozen=True)
class Reading:
    text: str
    calls: Sequence[ToolCall]
    thoughts: str
    unshown: str
    """The end of `text` that was held back. It is empty too if what was shown has to be taken back."""
    lone_tag: str
    """The tag that closed thoughts which none had opened."""


class TextReader:
    def __init__(self, offered: Collection[str], sources: Sequence[str] = (), lone_tag: str = "") -> None:
        """`sources` is what the model was given to read, and so may be quoting. `lone_tag` is from its last reply."""
        self._offered, self._sources = offered, Sources(sources)
        marks = (*_OF_THOUGHTS, *(dialects.OPENINGS if offered else ()))
        self._beginnings = _beginnings(marks)
        self._mark = re.compile("|".join(map(re.escape, marks)))
        unmarked = (*_UNMARKED, *(f"{bracket}{name}(" for name in offered for bracket in ("", "[")))
        self._openings = ("<answer>", *(unmarked if offered else ()))
        self._pieces: list[str] = []
        self._shown: list[str] = []
        self._held = ""
        self._awaited = lone_tag
        """The tag that will close the thoughts under way."""
        self._stopped = False

    def feed(self, text: str) -> str:
        """What can be shown now."""
        self._pieces.append(text)
        if self._stopped:
            return ""
        self._held += text
        if not self._shown and not self._past_the_opening():
            return ""
        mark = self._mark.search(self._held)
        plain = self._held[: mark.start() if mark else self._start_of_a_mark()]
        shown = plain.rstrip()
        if not mark and plain.startswith(" ", len(shown)) and not self._ends_in_a_space(shown):
            shown += " "  # a word is held further on until something ends it, in case it is an address
        self._held = self._held[len(shown) :]
        self._stopped = bool(mark) or len(self._held) > _LONGEST_HELD
        self._shown += [shown] if shown else []
        return shown

    def finish(self, *, has_calls: bool, cut_off: bool) -> Reading:
        """`has_calls` is whether the server sent calls of its own, which those in the text would only repeat."""
        whole = "".join(self._pieces).lstrip()
        thoughts, text, written = harmony.read(whole, self._sources) or self._read(whole)
        if not (text or written or has_calls or cut_off):  # the whole answer is inside the tags
            text, written = calls.find(thoughts, self._offered, self._sources)
            thoughts, text = (text, "") if written else ("", text)
        made = [] if has_calls else [self._call(each, cut_off) for each in written[:MOST_CALLS]]
        shown = "".join(self._shown)
        lone = (end for start, end in thinking.TAGS.items() if thoughts and end in whole and start not in whole)
        return Reading(text, made, thoughts, text[len(shown) :] if text.startswith(shown) else "", next(lone, ""))

    def _read(self, whole: str) -> tuple[str, str, list[Written]]:
        first, rest = thinking.leading(whole)
        text, written = calls.find(rest, self._offered, self._sources)
        if text.startswith("{") and objects(text) is not None:  # any tag is inside one of its strings
            return first, text, written
        further, answer = thinking.further_in(text, self._sources, may_be_open=rest == whole)
        if answer != text and answer and rest.rstrip().endswith(answer):
            answer, written = calls.find(answer, self._offered, self._sources)  # earlier ones were only thought of
        return f"{first}\n{further}".strip(), answer, written

    def _past_the_opening(self) -> bool:
        """Drops the thoughts that a reply opens with, and waits while it may be nothing but a call."""
        while True:
            if self._awaited:
                _, closed, rest = self._held.partition(self._awaited)
                if not closed:
                    self._held = self._held[-_LONGEST_MARK:]
                    return False
                self._held, self._awaited = rest, ""
            self._held = self._held.lstrip()
            if not (tag := next((tag for tag in thinking.TAGS if self._held.startswith(tag)), None)):
                break
            self._held, self._awaited = self._held[len(tag) :], thinking.TAGS[tag]
        self._stopped = self._held.startswith(self._openings)
        return not self._stopped and not any(opening.startswith(self._held) for opening in self._openings)

    def _ends_in_a_space(self, more: str) -> bool:
        return (more or "".join(self._shown[-1:])).endswith(" ")

    def _start_of_a_mark(self) -> int:
        """Where the held text ends in what may become a mark."""
        held = self._held
        places = range(max(len(held) - _LONGEST_MARK, 0), len(held))
        begun = (at for at in places if held[at] in "<[◁" or not (at or self._shown))
        return next((at for at in begun if held[at:] in self._beginnings), len(held))

    def _call(self, written: Written, cut_off: bool) -> ToolCall:
        name = calls.tool_name(written)
        if name not in self._offered:
            return ToolCall(new_call_id(), re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "_", {}, _NOT_OFFERED)
        if written.args is None:
            return ToolCall(new_call_id(), name, {}, _CUT_OFF if cut_off else _UNREADABLE)
        return ToolCall(new_call_id(), name, written.args)


@cache
def _beginnings(marks: tuple[str, ...]) -> frozenset[str]:
    return frozenset(mark[:length] for mark in marks for length in range(1, len(mark)))
