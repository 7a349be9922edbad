"""A call's arguments, for a weak model: times are read by code, and nothing is kept that the owner did not say."""

import re
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from melian.agent.tools.registry import Tool
from melian.memory.words import figures, stems, words
from melian.sdk import Effect
from melian.sdk.text.stemming import stem
from melian.sdk.when import AmbiguousTime, WhenError, mentions_time, parse_duration, parse_schedule
from melian.sdk.when.times import PART
from melian.sdk.when.words import tidy

_LONGEST_TIME = 10  # words
_WORDS_READ = 60
_LEADS_TO_A_TIME = r"(?:at|in|on|by|for|to|until|till|due|it|around)"
# Inside a sentence a time has to announce itself: "Sunday roast" and "a table for 6" hold none.
_ANNOUNCED = re.compile(
    rf"(?:{_LEADS_TO_A_TIME} (?!\d+$)|at |every|each|daily|weekly|today|tonight|tomorrow|this |next )"
    r"|\d\d?(?::\d\d| ?[ap]\.?m)|\w+days? (?:at|morning|afternoon|evening|night)|.* from now$",
    re.I,
)
# With one of these left over, only part of the time has been read.
_CHANGES_A_TIME = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|every|except|(?:next|last) (?:week|month|year)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)days?(?= (?:to|about|that)\b|$)"
    r"|(?:minutes?|hours?|days?|weeks?) (?:before|after)|\d+(?:st|nd|rd|th))\b(?!['’])",
    re.I,
)
_ASKING = re.compile(r"^(?:please )?\w+ (?:me|us)(?: (?:about|to|that) |$)", re.I)  # copied with the rest
_SETTLES_AN_HOUR = re.compile(rf"\d [ap]m\b|{PART}")
_AM_OR_PM = re.compile(r"(?:\bat )?\b(\d\d?(?::\d\d)?) ?[ap]\.?m\b\.?", re.I)
_PERCENTAGE = re.compile(r"\b(\d{1,3}) ?(?:%|per ?cent)", re.I)
_WHAT_IT_SAYS = ("prompt", "text", "title", "body", "message")


def time_parameter(tool: Tool) -> str | None:
    """The one argument that is a time in all of the tool's examples. With two, only a model can tell them apart."""
    examples = tool.declared.examples.values()
    found = [
        name
        for name in tool.signature.schema.get("properties", {})
        if (values := [str(args[name]) for args in examples if name in args]) and all(map(_is_always_a_time, values))
    ]
    return found[0] if len(found) == 1 and tool.declared.effect is not Effect.READ else None


def subject_parameter(tool: Tool) -> str | None:
    """The argument that says what a call is about."""
    return next((name for name in required(tool) if name != time_parameter(tool)), None)


def required(tool: Tool) -> list[str]:
    return list(tool.signature.schema.get("required", []))


def missing(tool: Tool, args: dict[str, Any]) -> str | None:
    return next((name for name in required(tool) if name not in args), None)


def question(tool: Tool, name: str, *, again: bool) -> str:
    if name == time_parameter(tool):
        return 'When? Say it like "at 5pm" or "tomorrow at 9am".' if again else "When?"
    return "What should it say?" if name in _WHAT_IT_SAYS else f"Which {name.replace('_', ' ')}?"


def grounded(tool: Tool, args: dict[str, Any], request: str, now: datetime) -> dict[str, Any]:
    """A weak model fills a gap with its example's words, or with anything at all."""
    timed, kept = time_parameter(tool), {}
    when, phrases = find_time(request, now) if timed else (None, [])
    for name, value in args.items():
        for phrase in phrases if isinstance(value, str) else ():
            value = re.sub(rf"\s*\b(?:{_LEADS_TO_A_TIME} )?{re.escape(phrase)}\b", "", value, flags=re.I).strip(" ,")
        if isinstance(value, str) and not _SETTLES_AN_HOUR.search(tidy(request)):
            value = _AM_OR_PM.sub(r"at \1", value)  # its own guess
        value = _ASKING.sub("", value) if timed and isinstance(value, str) else value
        if name == subject_parameter(tool) and tool.declared.effect is Effect.STEER and isinstance(value, str):
            value = _in_the_owners_words(value, request)
        if name != timed and (_is_from(request, value) or _is_implied(tool, name, value, request)):
            kept[name] = value
        elif name != timed and isinstance(value, str) and _is_from(request, rest := value.partition(" ")[2]):
            kept[name] = rest  # it likes to supply a verb: "buy milk"
    return kept | _percentage(tool, request) | ({timed: when} if timed and when else {})


def _in_the_owners_words(name: str, request: str) -> str:
    """A thing is found by whole words, so the model's "bin" has to be the "bins" that was said."""
    said = words(request)
    by_stem = {stem(word): word for word in said}
    return " ".join(word if word.lower() in said else by_stem.get(stem(word.lower()), word) for word in name.split())


def _percentage(tool: Tool, request: str) -> dict[str, int]:
    """One that the request gives, for the argument that the tool's examples put theirs in."""
    said = _PERCENTAGE.findall(request)
    shown = [(_PERCENTAGE.findall(text), args) for text, args in tool.declared.examples.items() if len(said) == 1]
    return {name: int(said[0]) for found, args in shown for name, value in args.items() if [str(value)] == found}


def find_time(text: str, now: datetime) -> tuple[str | None, list[str]]:
    """The time that a sentence gives, and the phrases that give it. None if it gives two, or one that is unclear."""
    said = [word.strip(",.!?;") for word in text.split()[:_WORDS_READ]]
    phrases, rest, start = list[str](), list[str](), 0
    while start < len(said):
        spans = (" ".join(said[start:end]) for end in range(min(start + _LONGEST_TIME, len(said)), start, -1))
        lead = said[start - 1] if start and re.fullmatch(_LEADS_TO_A_TIME, said[start - 1], re.I) else ""
        announced = (span for span in spans if _ANNOUNCED.match(span) or _ANNOUNCED.match(f"{lead} {span}"))
        phrase = next((span for span in announced if is_a_time(span, now)), "")
        phrases += [phrase] if phrase else []
        rest += [] if phrase else [said[start]]
        start += len(phrase.split()) or 1
    whole = " ".join(phrases)
    return (whole, phrases) if is_a_time(whole, now) and not _CHANGES_A_TIME.search(" ".join(rest)) else (None, [])


def is_a_time(text: str, now: datetime) -> bool:
    for read in (lambda: parse_schedule(text, now), lambda: parse_duration(text)) if mentions_time(text) else ():
        try:
            read()
        except AmbiguousTime:
            return True  # the tool has the owner pick
        except WhenError:
            continue
        return True
    return False


@cache
def _is_always_a_time(text: str) -> bool:
    """Read at the first minute of a year, when no time is past."""
    return is_a_time(text, datetime(2001, 1, 1, tzinfo=ZoneInfo("UTC")))


def _is_from(request: str, value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_is_from(request, each) for each in value)
    said, own = {stem(word) for word in words(request)}, stems(str(value))
    return len(own & said) * 3 >= len(own) * 2 > 0 and set(figures(str(value))) <= set(figures(request))


def _is_implied(tool: Tool, name: str, value: object, request: str) -> bool:
    """One of the tool's set choices, or what its examples take as read: "we are out of tea" means shopping."""
    if isinstance(value, bool) or value in tool.signature.schema["properties"].get(name, {}).get("enum", ()):
        return str(value) in words(request) or any(args.get(name) == value for args in tool.declared.examples.values())
    if f"my {name}" in request.lower():
        return False  # "my list" has said which
    implying = [text for text, args in tool.declared.examples.items() if args.get(name) == value]
    implying = [text for text in implying if not _is_from(text, value)]
    return any(name not in required(tool) or stems(text) & stems(request) for text in implying)
