"""Reads a message as the owner's answer to what the last compact turn, or its tool, asked."""

import re
from collections.abc import Sequence
from datetime import datetime

from melian.agent.compact import ambiguity, arguments, phrasing, times, unfinished
from melian.agent.compact.shortlist import is_cued
from melian.agent.compact.tool_choice import Options
from melian.agent.compact.worklist import Errand
from melian.agent.review.receipts import for_the_owner
from melian.agent.tools.registry import Tool
from melian.agent.turn import Turn
from melian.memory.words import asks_for_information, words
from melian.sdk import Effect
from melian.sdk.language import Language
from melian.sdk.when import mentions_time

_LONGEST_ANSWER = 8  # words
_LONGEST_CHOICE = 2  # words


def is_open(last: Turn) -> bool:
    return bool(unfinished.of(last).tool or ambiguity.waiting(last))


def to_a_choice(text: str, last: Turn, tools: dict[str, Tool], language: Language) -> list[Errand]:
    """All that the last turn left open, with the first choice made. Whatever is still unsettled is asked again."""
    unsettled = ambiguity.waiting(last)
    if not unsettled or any(call.name not in tools for call, _ in unsettled):
        return []
    errands = [Errand(last.text, tool=tools[call.name], args=dict(call.args)) for call, _ in unsettled]
    if option := ambiguity.picked(text, unsettled[0][1], language):
        errands[0].args |= option["args"]
    elif len(text.split()) > _LONGEST_CHOICE or not mentions_time(text) or asks_for_information(text):
        return []
    if (left := unfinished.of(last)).tool in tools and not left.optional:
        errands.append(Errand(left.request or last.text, tool=tools[left.tool], args=left.args))
    return errands


def to_a_missing_detail(text: str, last: Turn, tools: dict[str, Tool], now: datetime) -> Errand | None:
    """The call that the last turn left open, with this as its missing detail. None if the subject has changed."""
    left, said = unfinished.of(last), text.strip(" .!?")
    if not (tool := tools.get(left.tool)) or not (name := arguments.missing(tool, left.args)):
        return None
    request, timed = left.request or last.text, name == arguments.time_parameter(tool)
    value: str | None = re.sub(r"^(?:to|about|it['’]s) ", "", said, flags=re.I)
    if timed:
        value = next((each for each in (said, f"at {said}") if times.is_a_time(each, now)), None)
        moved_on = phrasing.is_an_errand(text) or asks_for_information(text) or len(said.split()) > _LONGEST_ANSWER
        if not value and moved_on:
            return None
        value = value or (None if left.translated else times.time_in(said, "", "", now))
        # The day in "remind me today to buy Sunday's roast" is the one that is not in the subject.
        around = request.replace(arguments.subject_of(tool, left.args) or "\0", " ")
        value = value and times.completed(around, value, now)
        if left.optional and not (value and len(said.split()) - len(value.split()) <= _LONGEST_CHOICE):
            return None
    elif asks_for_information(text):
        return None
    args = left.args | ({name: value} if value else {})
    # Only the model can read another language, or tell two details apart.
    gives_more = not timed and set(words(said)) & (tool.signature.schema["properties"].keys() - {name})
    if gives_more or (
        timed and ((left.translated and not value) or (value and arguments.missing(tool, args) and _has_more(said)))
    ):
        options = Options([tool], translate=left.translated)
        return Errand(f"{request}: {text}", options, args=args, times_asked=left.times_asked)
    return Errand(request, tool=tool, args=args, times_asked=left.times_asked, translated=left.translated)


def to_a_tool(text: str, last: Turn, tools: dict[str, Tool], everyday: Sequence[Tool]) -> Errand | None:
    """A tool may ask a question of its own, such as which of several is meant, which it lists by number."""
    if not last.finished_calls or last.steps[-1].author not in ("compact", "reflex"):
        return None
    call, result = last.finished_calls[-1]
    if not (tool := tools.get(call.name)):
        return None
    said, failed = text.strip(" .!?"), result.status == "failed"
    if number := re.fullmatch(r"(?:number |#)?(\d{1,9})", said, re.I):
        name, listed = (
            arguments.subject_parameter(tool),
            failed and re.search(rf"[# ]{number[1]}\b(?!:\d)", result.text),
        )
        if name and listed:
            return Errand(said, tool=tool, args=call.args | {name: number[1]})
    asked = re.search(r"\?$|\bsay\b", for_the_owner(result).partition("\n")[0], re.I)
    moved_on = phrasing.is_an_errand(text) or asks_for_information(text) or any(is_cued(t, text) for t in everyday)
    if not asked or moved_on or phrasing.is_no_answer(text) or len(said.split()) > _LONGEST_ANSWER:
        return None
    adding = [each for each in everyday if each.plugin == tool.plugin and each.declared.effect is Effect.WRITE]
    # After "Started your list. What goes on it?" the answer is for another tool.
    shortlist = [each for each in adding if each.name != tool.name] if result.changed else [tool]
    both = f"{last.text.rstrip('.!?。')}: {text}"
    options = Options(shortlist, translate=not phrasing.is_surely_english(both), may_decline=result.changed)
    return Errand(both, options) if shortlist else None


def _has_more(said: str) -> bool:
    return any(not times.marks(word) and len(word) > 4 for word in said.split())
