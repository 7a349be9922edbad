"""The conclusion of a reply, spelt in one way, so that two of them can be compared. English only."""

import re
from decimal import Decimal

from melian.memory.sameness import in_figures

_READ_CHARACTERS = 6_000
_LABEL = re.compile(r"\banswer[*_]{0,3} ?:[*_]{0,3}|^[#*_ ]{0,9}(?:final )?answer[*_ ]{0,4}$", re.I | re.M)
_UNLABELLED = re.compile(r"\\boxed\{(.+)\}|\banswer is\b:? *(\S.*)|\*\*([^*\n]{0,40}\d[^*\n]{0,40})\*\*", re.I)
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SPELLINGS = {
    "dollar": r"\$|usd|dollars?",
    "euro": r"€|eur|euros?",
    "pound": r"£|gbp|lbs?|pounds?",
    "percent": r"%|per ?cent",
    "kilometre": r"km|kilomet(?:re|er)s?",
    "centimetre": r"cm|centimet(?:re|er)s?",
    "metre": r"m|met(?:re|er)s?",
    "mile": r"mi|miles?",
    "foot": r"ft|foot|feet",
    "kilogram": r"kg|kilos?|kilograms?",
    "gram": r"g|grams?",
    "milligram": r"mg|milligrams?",
    "litre": r"l|lit(?:re|er)s?",
    "millilitre": r"ml|millilit(?:re|er)s?",
    "celsius": r"° ?c|(?:degrees )?celsius",
    "fahrenheit": r"° ?f|(?:degrees )?fahrenheit",
    "hour": r"h|hrs?|hours?",
    "minute": r"mins?|minutes?",
    "second": r"secs?|seconds?",
    "morning": r"a\.?m",
    "evening": r"p\.?m",
}
_UNIT = re.compile(rf"(?<=\d) ?(?:{'|'.join(f'(?P<{unit}>{each})' for unit, each in _SPELLINGS.items())})(?!\w)", re.I)
_RESPELT = [
    (re.compile(pattern, re.I), plain)
    for pattern, plain in (
        (r"\\[dt]?frac\{(\w+)\}\{(\w+)\}", r"\1/\2"),
        (r"\$(?=\\)|(?<=\})\$|\\[a-z]+|\\[()\[\],]?|[{}*_`]", ""),
        (r"\$([\d.,/-]+)\$", r"\1"),
        (r"(?<=\w) \([^()]*\)|, not\b.*", ""),  # an aside
        (r"(?<![\w.])\.(?=\d)", "0."),
        (r"(?<=\d):00\b|(?<=\d)(?:st|nd|rd|th)\b", ""),
        (r"^one\b(?! (?:of|hundred))", "1"),
    )
]
_SCALED = re.compile(rf"(?<![\d.,])(\d+(?:\.\d+)?) ({'|'.join(_SCALES)})\b", re.I)


def conclusion(reply: str) -> str:
    """What follows its last "Answer:" if it has one, since the working may hold any number of other figures."""
    text = reply[-_READ_CHARACTERS:]
    if len(parts := _LABEL.split(text)) > 1 and parts[-1].strip():
        text = parts[-1].partition("\n")[0].strip() or parts[-1].strip().partition("\n\n")[0]
    elif found := _UNLABELLED.findall(text):
        text = "".join(found[-1]) if "\n" in text.strip() else text
    text = in_figures(" ".join(text.split()))
    for pattern, plain in _RESPELT:
        text = pattern.sub(plain, text)
    text = _SCALED.sub(lambda found: f"{Decimal(found[1]) * _SCALES[found[2].lower()]:f}", text)
    text = re.sub(r"([$€£]) ?(\d(?:[\d,.]*\d)?)", r"\2\1", text)
    return _UNIT.sub(lambda found: f" {found.lastgroup}", text).strip()


def units(text: str) -> set[str | None]:
    return {found.lastgroup for found in _UNIT.finditer(text)}
