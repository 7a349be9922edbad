"""Who an iCalendar event names."""

from collections.abc import Iterable
from typing import Any


class Owner:
    """The ways in which invitations name the owner."""

    def __init__(self, addresses: Iterable[str]) -> None:
        self._known = [_bare(address) for address in addresses]
        self.address = next((each for each in self._known if "@" in each and "/" not in each), "")

    def is_named_by(self, person: Any) -> bool:
        return _bare(person) in self._known or address_of(person) in self._known


def _bare(address: str) -> str:
    return str(address).strip().lower().removeprefix("mailto:")


def address_of(person: Any) -> str:
    """iCloud names its own users by a path, and puts the address in a parameter."""
    return _bare(person if person.lower().startswith("mailto:") else person.params.get("EMAIL", person))
