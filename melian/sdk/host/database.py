"""The daemon's SQLite file, as a plugin sees it."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

T = TypeVar("T")
Connection: TypeAlias = sqlite3.Connection
Row: TypeAlias = sqlite3.Row
Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]


class Database(Protocol):
    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """Run a query."""

    async def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        """Run a query and return its first row."""

    async def execute(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """Commit one statement, and return the rows of its RETURNING clause."""

    async def transaction(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on the database's thread. All of it commits or none of it, even if the caller is cancelled."""
