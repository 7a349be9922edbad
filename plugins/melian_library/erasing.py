"""Erasing takes passages off the shelves by itself. This names the owner's files that they came from."""

from melian.sdk import Connection, Context, Phrase, Trace
from melian_library.store import Store


async def traces(ctx: Context, phrase: Phrase) -> list[Trace]:
    store = Store(ctx)

    def find(db: Connection) -> list[Trace]:
        found = []
        for row in db.execute("SELECT * FROM library_documents").fetchall():
            if any(phrase.is_in(row[name]) for name in ("title", "path", "collection")):
                command = "remove NAME" if row["replaced"] is None else f"discard {row['id']}"
                remark = f"It is in its name. Run `melian library {command}`."
                found.append(Trace("documents", row["path"], remark=remark))
            elif any(text and phrase.is_in(text) for text in store.texts(db, row["id"])):
                found.append(Trace("documents", row["path"], remark="The library read this file. Edit or delete it."))
        return found

    return await ctx.db.transaction(find)
