"""A plugin's part of the web page, as data. All of it is shown as plain text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True)
class Input:
    """An argument that the owner types or, with `choices`, picks."""

    name: str
    label: str
    value: str = ""
    required: bool = False
    choices: Sequence[str] = ()
    picker: Literal["", "date", "datetime-local"] = ""
    """Puts a calendar beside it, which fills it in ISO 8601."""
    if_emptied: str = ""
    """Sent when the owner deletes its `value`. Without this, an empty field is left out."""


@dataclass(frozen=True)
class Action:
    """A button that calls the tool `name` as the owner. With `inputs` it is a form."""

    label: str
    name: str
    args: dict[str, Any] = field(default_factory=dict)
    inputs: Sequence[Input] = ()
    destroys: bool = False
    """The page asks first."""
    kind: Literal["tool", "command"] = "tool"
    """A command of the same plugin serves for what no model should be offered."""


@dataclass(frozen=True)
class Tag:
    text: str
    tone: Literal["plain", "good", "warning", "bad"] = "plain"


@dataclass(frozen=True)
class Gauge:
    """A level from 0 to `most`, and each value that it has had, oldest first. The last is the present one."""

    most: int
    history: Sequence[tuple[datetime, int]]


@dataclass(frozen=True)
class Item:
    title: str
    detail: str = ""
    tags: Sequence[Tag] = ()
    actions: Sequence[Action] = ()
    tick: Action | None = None
    """Gives it a checkbox, which is ticked if it is `finished`."""
    finished: bool = False
    gauge: Gauge | None = None
    inside: "Section | None" = None
    """Unfolds below it."""


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item]
    folded: bool = False


@dataclass(frozen=True)
class View:
    """Sections with no items are left out, and `empty` is shown if that leaves none."""

    about: str
    sections: Sequence[Section]
    empty: str = "There is nothing here yet."
    form: Action | None = None
