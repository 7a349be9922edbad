"""What is wrong with a plugin that has started. `melian status`, the page and the menu bar show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from melian.sdk.errors import GiveUp, LoginNeeded, RetryLater

TOOLS = ""
"""The part that stands for a plugin's tools."""


@dataclass(frozen=True)
class Finding:
    """One line of `melian doctor`. It has passed unless there is a `cure`."""

    text: str
    cure: str = ""
    optional: bool = False
    """What failed is something that the owner may never want, so it is a note and not a fault."""


class Faults:
    """The present fault of each part, such as an account or a server. A part is named as the owner knows it."""

    def __init__(self, changed: Callable[[], None] = lambda: None) -> None:
        self.present: dict[str, Exception] = {}
        self.calls = self.failed_calls = 0
        self.changed = changed

    def note(self, part: str, error: Exception) -> None:
        """The error's message should give the cause and the cure, and hold nobody else's words."""
        before, self.present[part] = self.present.get(part), error
        if repr(before) != repr(error):
            self.changed()

    def clear(self, part: str) -> None:
        if self.present.pop(part, None) is not None:
            self.changed()

    @contextmanager
    def watching(self, part: str) -> Iterator[None]:
        """Notes a `LoginNeeded`, `GiveUp` or `RetryLater` on its way out of the block. Success clears it."""
        try:
            yield
        except (LoginNeeded, GiveUp, RetryLater) as error:
            self.note(part, error)
            raise
        self.clear(part)

    @contextmanager
    def of_a_call(self) -> Iterator[None]:
        """The daemon puts this around each tool. Only a lasting fault counts, since no retry would clear another."""
        try:
            yield
        except Exception as error:
            self.failed_calls += 1
            if isinstance(error, LoginNeeded | GiveUp):
                self.note(TOOLS, error)
            raise
        else:
            self.clear(TOOLS)
        finally:
            self.calls += 1
