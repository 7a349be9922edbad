"""The details that make two similar sentences say different things. An embedding hardly notices them. English only."""

import re
from decimal import Decimal

from melian.memory.words import content_words, words
from melian.sdk.text.stemming import stem

_NUMBER = re.compile(r"(?:(?<![\w)])[-\u2212])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SPELT = re.compile(rf"\b(?:({'|'.join(_TENS)})(?:[- ]({'|'.join(_UNITS[1:10])}))?|({'|'.join(_UNITS[2:])}))\b", re.I)
_DAYS = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|tomorrow|tonight|next|last")
_NAME = re.compile(r"(?<=[^\s.!?:]\s)[A-Z]\w+")


def in_figures(text: str) -> str:
    """ "Forty-two" as 42. "One" stays, since it is seldom a number."""

    def figure(spelt: re.Match[str]) -> str:
        tens, unit = spelt[1], spelt[2] or spelt[3]
        return str((10 * _TENS.index(tens.lower()) + 20 if tens else 0) + (_UNITS.index(unit.lower()) if unit else 0))

    return _SPELT.sub(figure, text)


def numbers(text: str) -> set[Decimal]:
    """ "1,000" and "1000.0" are one number."""
    return {Decimal(found.replace(",", "").replace("\u2212", "-")) for found in _NUMBER.findall(in_figures(text))}


def terms(text: str) -> set[str]:
    """Roots of the content words, numbers left out."""
    return {stem(word) for word in content_words(_NUMBER.sub(" ", in_figures(text)))}


def name_different_things(one: str, other: str) -> bool:
    """Whether each has a name or a day that the other lacks, as Sydney and Canberra do."""

    def only_in(text: str, beside: str) -> bool:
        named = {name.lower() for name in _NAME.findall(text)} | set(filter(_DAYS.fullmatch, words(text)))
        return bool(named - set(words(beside)))

    return only_in(one, other) and only_in(other, one)
