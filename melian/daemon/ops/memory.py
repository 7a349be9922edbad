"""The owner's own hand on memory: import, search, list, edit and undo."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from melian.config.schema import Config
from melian.daemon.rpc.protocol import Client
from melian.daemon.rpc.server import Operation
from melian.memory import versions
from melian.memory.core import section_name
from melian.memory.memory import Memory
from melian.memory.recall import Imported
from melian.sdk.host.memory import YEARS, Hit
from melian.store.database import Store

Limit = Annotated[int, Field(ge=1, le=1_000)]
_MEANS_THE_OWNER = ("owner", "user", "me")


def _plausible(time: datetime) -> datetime:
    if time.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return time


@dataclass(frozen=True)
class ImportedMessage:
    id: str
    conversation: str
    speaker: str
    time: Annotated[datetime, AfterValidator(_plausible)]
    text: str


@dataclass(frozen=True, eq=False)
class MemoryOperations:
    store: Store
    memory: Memory
    config: Callable[[], Config]

    def by_name(self) -> dict[str, Operation]:
        operations: list[Operation] = [
            *(self.memory_import, self.memory_search, self.memory_list, self.memory_edit),
            *(self.memory_changes, self.memory_undo, self.memory_unimported),
        ]
        return {operation.__name__: operation for operation in operations}

    async def memory_import(self, client: Client, messages: list[ImportedMessage], trusted: bool = False) -> int:
        """Other people's messages are marked, unless the owner vouches for them."""
        user = self.config().user
        own = {*_MEANS_THE_OWNER, user.name.lower() or "me"}
        await self.memory.embedder.settled()
        return await self.memory.recall.add_imported(
            [
                Imported(
                    each.id,
                    each.conversation,
                    each.speaker,
                    each.time.replace(tzinfo=each.time.tzinfo or user.zone).timestamp(),
                    each.text,
                    marked=not trusted and each.speaker.lower() not in own,
                )
                for each in messages
            ]
        )

    async def memory_unimported(self, client: Client, messages: list[ImportedMessage]) -> list[dict[str, Any]]:
        """Those that `memory_import` would add."""
        sql = "SELECT 1 FROM entries WHERE conversation = ? AND source = ? AND source != ''"
        return [asdict(each) for each in messages if not await self.store.row(sql, (each.conversation, each.id))]

    async def memory_search(self, client: Client, query: str, limit: Limit = 10) -> list[dict[str, Any]]:
        await self.memory.embedder.settled()
        return [self._row(hit) | {"score": hit.score} for hit in await self.memory.search_everything(query, limit)]

    async def memory_list(self, client: Client) -> dict[str, Any]:
        return {
            "core": await self.memory.core.read(),
            "facts": [self._row(hit) for hit in await self.memory.archive.all()],
        }

    async def memory_edit(self, client: Client, name: str, text: str) -> dict[str, int | None]:
        """`name` is a fact's number or a section of core memory. With no text, it is removed."""
        (last,) = await self.store.rows("SELECT coalesce(max(id), 0) AS id FROM memory_versions")
        if name.isdecimal():
            fact, archive = int(name[:19]), self.memory.archive
            await (archive.insert(text, replaces=fact) if text.strip() else archive.delete(fact))
            changed = "fact", str(fact)
        else:
            await (self.memory.core.update(name, text) if text.strip() else self.memory.core.clear(name))
            changed = "core", section_name(name)
        sql = "SELECT min(id) AS id FROM memory_versions WHERE id > ? AND kind = ? AND name = ?"
        return {"change": (await self.store.rows(sql, (last["id"], *changed)))[0]["id"]}

    async def memory_changes(self, client: Client, limit: Limit = 20) -> list[dict[str, Any]]:
        rows = await self.store.rows("SELECT * FROM memory_versions ORDER BY id DESC LIMIT ?", (limit,))
        return [self._change(dict(row)) for row in rows]

    async def memory_undo(self, client: Client, change: int | None = None) -> dict[str, Any]:
        undone = await self.store.transaction(lambda db: versions.undo(db, change))
        self.memory.index.wake()
        return self._change(dict(undone))

    def _row(self, hit: Hit) -> dict[str, Any]:
        time = hit.time.astimezone(self.config().user.zone).isoformat(timespec="seconds")
        row = {"id": hit.id, "text": hit.text, "time": time, "speaker": hit.speaker, "marked": hit.marked}
        return (
            row | {"later": [self._row(each) for each in sorted(hit.later, key=lambda each: each.time)]}
            if hit.later
            else row
        )

    def _change(self, row: dict[str, Any]) -> dict[str, Any]:
        time = datetime.fromtimestamp(row["time"], self.config().user.zone).isoformat(timespec="seconds")
        return {key: row[key] for key in ("id", "kind", "name", "before", "after")} | {"time": time}
