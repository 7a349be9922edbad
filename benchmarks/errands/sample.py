"""Draws the errands from xSID and HWU64 by a hash of their wording, so that nobody chose them."""

import csv
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PARTS = ("tuning", "aside")
# How many a draw takes, by a pattern for the set's own label.
FROM_HWU64 = {
    "alarm_set": 12,
    "alarm_remove": 5,
    "alarm_query": 3,
    "calendar_set": 14,
    "lists_createoradd": 12,
    "lists_remove": 6,
    "lists_query": 4,
    "iot_hue_light(on|off|dim|up)": 6,
    "general_(quirky|joke)|qa_|play_|takeaway_|transport_|cooking_": 10,
}
ENGLISH_FROM_XSID, FROM_EACH_OTHER_LANGUAGE = 28, 8
_A_REMINDER = re.compile("remind|notif|alert", re.I)  # the rest of calendar_set needs a calendar


@dataclass(frozen=True)
class Request:
    text: str
    language: str
    intent: str

    @property
    def key(self) -> str:
        """What its label is filed under, since the project holds no copy of the sets."""
        return _hash(self.text)[:8]


def sample(xsid: Path, hwu64: Path, part: str) -> list[Request]:
    """The part for tuning is a draw from each half of the sets. The part set aside is a third draw, from the rest."""
    halves = [_draw(xsid, hwu64, lambda _, english, half=half: _half(english) == half) for half in (0, 1)]
    tuning = list(dict.fromkeys([*halves[0], *halves[1]]))
    seen = {_plain(request) for request in tuning}
    return tuning if part == "tuning" else _draw(xsid, hwu64, lambda own, _: _plain(own) not in seen)


def _draw(xsid: Path, hwu64: Path, wanted: Callable[[Request, Request], bool]) -> list[Request]:
    """`wanted` is given each request, and its English original."""
    drawn, rows = [], _rows(hwu64)
    for intent, count in FROM_HWU64.items():
        fitting = [Request(row["text"], "en", row["intent"]) for row in rows if re.match(intent, row["intent"])]
        fitting = [each for each in fitting if intent != "calendar_set" or _A_REMINDER.search(each.text)]
        drawn += _first([each for each in fitting if wanted(each, each)], count)
    by_language = defaultdict(list)
    for row in _rows(xsid):
        by_language[row["language"]].append(Request(row["text"], row["language"], row["intent"]))
    for language, requests in by_language.items():
        pairs = zip(requests, by_language["en"], strict=True)
        fitting = [own for own, english in pairs if wanted(own, english) and re.match("alarm|reminder", own.intent)]
        drawn += _first(fitting, ENGLISH_FROM_XSID if language == "en" else FROM_EACH_OTHER_LANGUAGE)
    return drawn


def _rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _plain(request: Request) -> str:
    return request.text.casefold().strip(" .?!")


def _half(request: Request) -> int:
    return int(_hash(_plain(request))[-1], 16) % 2


def _first(requests: list[Request], count: int) -> list[Request]:
    return sorted(set(requests), key=lambda request: request.key)[:count]
