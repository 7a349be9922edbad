"""What the readers of vCard and CSV share."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

from melian.sdk import MelianError
from melian.sdk.text import shorten
from melian_contacts.cards import MOST_CARDS
from melian_contacts.people import MOBILE, Handle, Person

_MOST_HANDLES = 100
_LABELS = dict.fromkeys(("cell", "iphone", "mobile", "x-mobile"), MOBILE)
_LABELS |= {"home": "home", "work": "work", "business": "work"}


@dataclass
class ParsedCards:
    cards: list[Person] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Each broken card, and why."""
    unreachable: int = 0
    """Sound cards with neither a number nor an address."""
    guessed_encoding: bool = False
    seen: int = 0

    def add(self, line: int, name: str, handles: Sequence[Handle], nicknames: Iterable[str], fault: str = "") -> None:
        self.seen += 1
        if self.seen > MOST_CARDS:
            raise MelianError(f"That file has over {MOST_CARDS:,} cards. Export fewer.")
        if len(handles) > _MOST_HANDLES:
            fault = f"it has over {_MOST_HANDLES} numbers and addresses"
        if fault:
            self.skipped.append(f"{shorten(name, 60) or 'A card with no name'} (line {line}): {fault}")
        elif handles:
            self.cards.append(Person(name or handles[0].address, tuple(handles), tuple(nicknames)))
        else:
            self.unreachable += 1


def label_of(kinds: Set[str]) -> str:
    return next((label for kind, label in _LABELS.items() if kind in kinds), "")


def is_fax(kinds: Set[str]) -> bool:
    return bool(kinds & {"fax", "pager"}) and not kinds & {"voice", "cell"}


def without_extension(number: str) -> str:
    return re.split(r"[;,]|\s*(?:x|ext\.?)\s*\d", number, maxsplit=1, flags=re.IGNORECASE)[0]
