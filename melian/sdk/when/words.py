"""The vocabulary of time, and the tidying that every reader starts from."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from melian.sdk.choices import Choice, NeedsChoice
from melian.sdk.errors import ToolError

MAX_LENGTH = 200
IN_ISO = 'ISO 8601, as "2027-03-25T09:00" or "PT20M"'
PERIOD_IN_ISO = 'ISO 8601, as "2027-03-25", "2027-03-01/2027-03-07" or "P7D"'


class WhenError(ToolError):
    """A time was not understood, or cannot be used."""


class AmbiguousTime(NeedsChoice, WhenError):
    """A time that was understood, but for a choice such as am or pm. The morning's reading comes first."""

    def within(self, said: str, before: str = "", after: str = "") -> "AmbiguousTime":
        """The same question about a longer text, of which this time was a part."""
        return AmbiguousTime(said, [replace(each, value=f"{before}{each.value}{after}") for each in self.choices])


class Undecided(Exception):
    """The cause of an `AmbiguousTime`. `explaining` adds the text."""

    def __init__(self, choices: Sequence[Choice]) -> None:
        self.choices = choices


class Unreadable(Exception):
    """The cause of a `WhenError`, as a clause. `explaining` adds the text and the cure."""

    def __init__(self, cause: str = "it is not a form that I know") -> None:
        super().__init__(cause)


@contextmanager
def explaining(text: str, forms: str, exact: str = IN_ISO) -> Iterator[None]:
    """`forms` are examples in English, and `exact` the way to write it in any language."""

    def refusal(cause: str) -> WhenError:
        hint = f"Any other can be given in {exact}."
        # A model is always told. The owner is spared it, unless they write in figures or in another alphabet.
        tell_the_owner = not text.isascii() or re.search(r"\d", text)
        error = WhenError(f"{cause}. Try {forms}." + (f" {hint}" if tell_the_owner else ""))
        error.hint = "" if tell_the_owner else hint
        return error

    if not text.strip():
        raise refusal("No time was given")
    if len(text) > MAX_LENGTH:
        raise refusal(f"A time can be at most {MAX_LENGTH} characters long")
    try:
        yield
    except Undecided as error:
        raise AmbiguousTime(text, error.choices) from None
    except (Unreadable, OverflowError) as error:
        cause = error if isinstance(error, Unreadable) else "it is too far away"
        raise refusal(f'I can\'t use "{" ".join(text.split())}" as a time: {cause}') from None


def _numbered(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + index * step for index, word in enumerate(words.split())}


def _abbreviated(names: dict[str, int]) -> dict[str, int]:
    return names | {name[:3]: number for name, number in names.items()}


def _any_of(words: dict[str, int]) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


_FULL_WEEKDAYS = _numbered("monday tuesday wednesday thursday friday saturday sunday", 0)
_FULL_MONTHS = _numbered("january february march april may june july august september october november december", 1)
WEEKDAY_NAMES = [name.title() for name in _FULL_WEEKDAYS]
MONTH_NAMES = ["", *(name.title() for name in _FULL_MONTHS)]
WEEKDAYS = _abbreviated(_FULL_WEEKDAYS) | {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}
MONTHS = _abbreviated(_FULL_MONTHS) | {"sept": 9}
WEEKDAY, FULL_WEEKDAY, MONTH = _any_of(WEEKDAYS), _any_of(_FULL_WEEKDAYS), _any_of(MONTHS)
TH = "(?:st|nd|rd|th)"

_ONES = _numbered("one two three four five six seven eight nine", 1)
_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_TEENS = _numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10)
_CARDINALS = _ONES | _TEENS | _TENS
_FIRSTS = _numbered("first second third fourth fifth sixth seventh eighth ninth", 1)
_ORDINALS = _FIRSTS | {f"{word}th": n for word, n in _TEENS.items()} | {"twelfth": 12, "twentieth": 20, "thirtieth": 30}
_CARDINAL = re.compile(rf"\b(?:{_any_of(_TENS)} {_any_of(_ONES)}|{_any_of(_CARDINALS)})\b")
_ORDINAL = re.compile(rf"\b(?:(?:twenty|thirty) {_any_of(_FIRSTS)}|{_any_of(_ORDINALS)})\b")

_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[\u200b-\u200f\u2060\ufeff]", ""),
        (r"[\u2010-\u2015\u2212]", "-"),
        (r"[‘’`]", "'"),
        (r"[,\"“”]", " "),
        (r"\s+", " "),
        (r"^[ ']+|[ '.!?]+$", ""),
        (r"@ ?", " at "),
        (r"(?<![a-z])([ap])(?:\. ?)?m\b\.?", r" \1m"),
        (r"(?<=\d)([ap])\b", r" \1m"),
        (r"(?<![a-z])o'? ?clock\b", " oclock"),
        (r"(?<=[a-z])\.(?= )", ""),
        (rf"\b({WEEKDAY}) ?- ?(?={WEEKDAY}\b)", r"\1 to "),
        (r"(?<=[a-z\d])-(?=[a-z])|(?<=[a-z])-(?=\d)", " "),
        (r"\b(?:tom+or+ow|tmrw?)\b", "tomorrow"),
        (r"\btonite\b", "tonight"),
        (r"\beveryday\b", "every day"),
        (r"&", " and "),
    ]
]


def tidy(text: str, *, ordinals: bool = True) -> str:
    """Lower case, single spaces, one spelling for each word, and numbers as digits.

    A duration is tidied without `ordinals`, since its "second" is a unit.
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    if ordinals:
        text = _ORDINAL.sub(lambda found: ordinal(_value(found[0])), text)
    text = _CARDINAL.sub(lambda found: str(_value(found[0])), text)
    return " ".join(re.sub(r"(?<=\d) (?:oh|o|zero) (?=\d\b)", " 0", text).split())


def _value(words: str) -> int:
    return sum(_CARDINALS.get(word) or _ORDINALS[word] for word in words.split())


def ordinal(number: int) -> str:
    ending = "th" if number in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def splits(text: str) -> Iterator[tuple[str, str]]:
    """Every way to cut `text` into its start or its end, and the rest, which may be empty."""
    words = text.split()
    for cut in range(len(words) + 1):
        head, tail = " ".join(words[:cut]), " ".join(words[cut:])
        yield head, tail
        yield tail, head


_TIME_WORDS = re.compile(
    rf"""\b(?:(?!birthday|holiday)\w*days?|tomorrow|tonight|mon|tues?|weds?|thur?s?|fri|(?:on|next|this)\ (?:sat|sun)
    |(?!may\b|mar\b){MONTH}|(?:in|of|\d+)\ (?:may|mar)|(?:may|mar)\ \d+|christmas|xmas|easter|eve
    |(?:morning|afternoon|evening|night|weekend|fortnight|week|month|year|hour|hr|minute|min|sec)s?
    |(?:hour|dai|night|week|fortnight|month|year|annual)ly|noon|midnight|oclock|\w+time|dawn|dusk|sunrise|sunset
    |every|each|twice|times|next|before|after|until|till|when|whenever|later|early|late|starting
    |(?:at|around|during|over)\ (?:breakfast|lunch|dinner)|(?:at|by|around|about|past|half|in|from)\ \d\w*
    |pt?\d+[ymwdhs]\w*|(?:\d{{8}})?t\d\d\w*|(?:quarter|\d+)\ to\ \d+|^\d+(?=\ )
    |\d+(?:{TH}|\ [ap]m|[:/h-]\d+|\.\d\d|h|m|hrs?|mins?|\ seconds?))\b""",
    re.VERBOSE,
)


def mentions_time(text: str) -> bool:
    """Whether any of these words could be part of a time. It errs towards yes."""
    return bool(_TIME_WORDS.search(tidy(text)))
