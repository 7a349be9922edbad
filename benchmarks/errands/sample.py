"""Draws the errands from xSID and HWU64 by a hash of their wording, so that nobody chose them."""

import csv
import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

PARTS = ("tuning", "aside")
# How many each part takes, by a pattern for the set's own label.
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
    drawn, rows = [], _rows(hwu64)
    for intent, count in FROM_HWU64.items():
        fitting = [Request(row["text"], "en", row["intent"]) for row in rows if re.match(intent, row["intent"])]
        fitting = [each for each in fitting if intent != "calendar_set" or _A_REMINDER.search(each.text)]
        drawn += _first([each for each in fitting if _part(each) == part], count)
    by_language = defaultdict(list)
    for row in _rows(xsid):
        by_language[row["language"]].append(Request(row["text"], row["language"], row["intent"]))
    for language, requests in by_language.items():
        # A translation goes with its original, or tuning on the one would be tuning on the other.
        pairs = zip(requests, by_language["en"], strict=True)
        fitting = [own for own, english in pairs if _part(english) == part and re.match("alarm|reminder", own.intent)]
        drawn += _first(fitting, ENGLISH_FROM_XSID if language == "en" else FROM_EACH_OTHER_LANGUAGE)
    seen = sample(xsid, hwu64, "tuning") if part == "aside" else []  # two originals may share a translation
    return [request for request in drawn if request not in seen]


def _rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _part(request: Request) -> str:
    return PARTS[int(_hash(request.text.casefold().strip(" .?!"))[-1], 16) % 2]


def _first(requests: list[Request], count: int) -> list[Request]:
    return sorted(set(requests), key=lambda request: request.key)[:count]
