"""An argument that can be read in more than one way, and is not to be guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from melian.sdk.errors import ToolError

_MOST_LISTED = 10


@dataclass(frozen=True)
class Choice:
    label: str
    """What the owner reads."""
    value: str
    """What the tool takes in place of the unclear value."""
    words: Sequence[str] = ()
    """Each is enough to pick it. The first is the one that the owner is told to say."""


class Option(TypedDict):
    """A choice as it is stored and sent. `args` replace those of the call that failed."""

    label: str
    words: list[str]
    args: dict[str, str]


class NeedsChoice(ToolError):
    """A model reads the values in the message. The page and a compact model have the owner pick by the labels.

    `said` is the unclear argument's whole value, by which the daemon tells which argument that is.
    """

    def __init__(self, said: str, choices: Sequence[Choice]) -> None:
        values = " or ".join(f'"{each.value}"' + (f" ({each.words[0]})" if each.words else "") for each in choices)
        cure = "Give the one that is meant, or ask if the sense does not tell."
        super().__init__(f'"{" ".join(said.split())}" could be {values}. {cure}')
        self.said, self.choices = said, choices

    def options(self, args: Mapping[str, Any]) -> list[Option]:
        names = [name for name, value in args.items() if str(value).strip() == self.said.strip()]
        return [
            Option(label=each.label, words=list(each.words), args=dict.fromkeys(names, each.value))
            for each in (self.choices if names else ())
        ]


def which_one(question: str, candidates: Sequence[str]) -> ToolError:
    """For a name that fits several things, or none exactly. The first few are listed under the question."""
    more = [f"and {len(candidates) - _MOST_LISTED:,} more"] if len(candidates) > _MOST_LISTED else []
    return ToolError("\n- ".join([question, *candidates[:_MOST_LISTED], *more]))
