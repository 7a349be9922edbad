"""The library's tables, and its two shelves. A passage's entry is its heading, a line break, and its text."""

import asyncio
import itertools
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from melian.sdk import Connection, Context, Row, Source, ToolError
from melian.sdk.text import plain_words, shorten
from melian.sdk.text.matching import is_named, whole_words
from melian_library.passages import Passage

_REMOVED_AT_ONCE = 100

LibraryContext = Context[None, asyncio.Lock]
"""The lock is held to change what the library holds."""


class Unnamed(ToolError):
    """Its message holds titles, which are other people's words."""


@dataclass(frozen=True)
class Kept:
    entry: int
    heading: int | None
    part: int
    source: Source


class Store:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self.db = ctx, ctx.db
        self.passages, self.headings = ctx.memory.shelf("library"), ctx.memory.shelf("headings")

    async def documents(self) -> list[Row]:
        sql = "SELECT * FROM library_documents WHERE replaced IS NULL ORDER BY collection, title COLLATE NOCASE"
        return await self.db.rows(sql)

    async def free_title(self, title: str, leaving: Collection[int] = ()) -> str:
        """So that a citation means one document."""
        sql = "SELECT id, title FROM library_documents WHERE replaced IS NULL AND instr(lower(title), lower(?))"
        taken = {row["title"].lower() for row in await self.db.rows(sql, (title,)) if row["id"] not in leaving}
        titles = itertools.chain([title], (f"{title} #{number}" for number in itertools.count(2)))
        return next(each for each in titles if each.lower() not in taken)

    def texts(self, db: Connection, document: int) -> list[str | None]:
        """Of its passages, with None for one that the owner has erased."""
        entries = [row[0] for row in db.execute("SELECT entry FROM library_passages WHERE document = ?", (document,))]
        return list(map(self.passages.texts(db, entries).get, entries))

    async def named(self, name: str, *, exactly: bool = False) -> Row:
        """By its title, its file, or words that only one title has. With `exactly`, "C#" is not "C++"."""
        words_of = whole_words if exactly else plain_words
        documents, words = await self.documents(), words_of(name)

        def is_in(title: str) -> bool:
            return is_named(name, title) or (not exactly and set(words) <= set(plain_words(title)))

        found = (
            [row for row in documents if name and name in (row["title"], row["path"])]
            or [row for row in documents if words == words_of(row["title"])]
            or [row for row in documents if row["path"].lower().endswith("/" + name.lower().removeprefix("./"))]
            or [row for row in documents if words and is_in(row["title"])]
        )
        if len({row["title"] for row in found}) == 1:
            return max(found, key=lambda row: row["ready"])
        titles = "; ".join(row["title"] for row in (found or documents)[:20]) or "nothing"
        raise Unnamed(f"Say which: {titles}." if found else f"No document has that name. The library holds {titles}.")

    async def add(self, document: int, parts: dict[int, list[Passage]], problem: str) -> None:
        def add(db: Connection) -> None:
            sql = "SELECT heading FROM library_passages WHERE document = ? ORDER BY part DESC, entry DESC LIMIT 1"
            heading: int | None = next((row[0] for row in db.execute(sql, (document,))), None)
            above = self.headings.texts(db, [heading]).get(heading, "") if heading else ""
            for part, passage in ((part, passage) for part, passages in parts.items() for passage in passages):
                if passage.heading != above:
                    above = passage.heading
                    heading = self.headings.add(db, above, group=group, time=now, marked=True) if above else None
                entry = self.passages.add(db, "\n".join(passage), group=group, time=now, marked=True)
                db.execute("INSERT INTO library_passages VALUES (?, ?, ?, ?)", (entry, document, part, heading))
            sql = "UPDATE library_documents SET stored = ?, problem = ? WHERE id = ?"
            db.execute(sql, (max(parts), problem, document))

        group, now = str(document), self._ctx.now()
        await self.db.transaction(add)

    async def remove(self, document: int) -> None:
        """A little at a time. What a crash leaves is no longer searched, and goes when the daemon next starts."""
        sql = "UPDATE library_documents SET ready = 0, replaced = NULL, digest = id WHERE id = ?"
        await self.db.execute(sql, (document,))

        def some(db: Connection) -> int:
            shelves = self.passages, self.headings
            if not (removed := sum(shelf.remove(db, str(document), _REMOVED_AT_ONCE) for shelf in shelves)):
                db.execute("DELETE FROM library_passages WHERE document = ?", (document,))
                db.execute("DELETE FROM library_documents WHERE id = ?", (document,))
            return removed

        while await self.db.transaction(some):
            pass

    async def finish_removing(self) -> None:
        for row in await self.db.rows("SELECT id FROM library_documents WHERE digest = CAST(id AS TEXT)"):
            await self.remove(row["id"])

    async def kept(self, condition: str, *parameters: object, limit: int = -1) -> list[Kept]:
        """In reading order, without what the owner has erased."""
        sql = f"""SELECT entry, heading, part, title, pages FROM library_passages
                  JOIN library_documents ON id = document WHERE ready AND {condition} ORDER BY entry LIMIT ?"""

        def read(db: Connection) -> list[Kept]:
            rows = db.execute(sql, (*parameters, limit)).fetchall()
            texts = self.passages.texts(db, [row["entry"] for row in rows])
            return [_kept(row, texts[row["entry"]]) for row in rows if row["entry"] in texts]

        return await self.db.transaction(read)

    async def by_entry(self, entries: Sequence[int]) -> dict[int, Kept]:
        found = await self.kept("entry IN (SELECT value FROM json_each(?))", json.dumps(entries))
        return {each.entry: each for each in found}


def citable(name: str) -> str:
    """On one line, and with nothing that would end a citation."""
    return shorten(name.translate(str.maketrans(";", ",", "()[]`")), 100)


def _kept(row: Row, text: str) -> Kept:
    heading = citable(text.partition("\n")[0])
    place = f"p. {row['part']}" if row["pages"] else f"§ {heading}" if heading else f"part {row['part']}"
    return Kept(row["entry"], row["heading"], row["part"], Source(row["title"], place, text.strip()))
