"""Takes the sentences that hold an erased phrase out of notes and their files. The rest of each note stays."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from melian.sdk import Phrase, ToolError, Trace
from melian_knowledge import capture, filing, notes, parsing, stamps
from melian_knowledge.notes import Note
from melian_knowledge.scanning import scan
from melian_knowledge.state import KnowledgeContext

_KEY = re.compile(r"^(?=[^\s-])", re.M)  # of front matter


async def traces(ctx: KnowledgeContext, phrase: Phrase) -> list[Trace]:
    await scan(ctx)
    everything = await notes.where(ctx, "TRUE")

    def trace(note: Note) -> Trace:
        place = f"knowledge/{note.path}" if note.path else f"note {note.id}"
        remark = "the sentences that hold it" if phrase.cut_from(note.text) else "the whole note"
        return Trace("notes", place, partial(_erase, ctx, note.id, phrase), remark)

    def find() -> list[Trace]:
        holding = [note for note in everything if _holds(note, phrase)]
        sources = dict.fromkeys(note.imported_from for note in holding if note.imported_from)
        remark = "A note was imported from it. Edit or delete it."
        return [*map(trace, holding), *(Trace("files", source, remark=remark) for source in sources)]

    return await asyncio.to_thread(find)


def _holds(note: Note, phrase: Phrase) -> bool:
    lent = [*note.facts.get("people", ()), *note.facts.get("tags", ()), *note.facts.get("fields", {}).values()]
    named = [note.name.removesuffix(".md"), note.path.removesuffix(".md"), note.title, note.imported_from]
    return any(phrase.is_in(str(text)) for text in (note.text, note.original, note.head, *named, *lent))


async def _erase(ctx: KnowledgeContext, number: int, phrase: Phrase) -> None:
    """The note is deleted, and what is left of it is added under its number, since an original is never altered."""
    async with ctx.state.lock:
        if (note := await notes.by_id(ctx, number)) is None:
            return
        if note.path and stamps.stamp(path := ctx.state.folder / note.path):
            if stamps.stamp(path) != note.stamp:
                raise ToolError("Its file has changes that I have not read.")
            path.unlink()
        rest = await asyncio.to_thread(_rest_of, note, phrase)
        await notes.remove(ctx, note)
        if not rest.text:
            return
        named_after_it = phrase.resembles(note.path) or (not note.name and phrase.is_in(note.title))
        if note.path and not named_after_it:
            with suppress(OSError):  # filing tries again, and says what is wrong
                await filing.write(ctx, rest, note.path[: -len(".md")])
                rest.placed = note.placed
        await notes.add(ctx, rest)
    await capture.process(ctx, number)


def _rest_of(note: Note, phrase: Phrase) -> Note:
    text = phrase.cut_from(note.text)
    rest = Note(text, text, note.marked, note.source, note.created, note.id, note.uid, status=note.status)
    rest.head = "".join(part for part in _KEY.split(note.head) if not phrase.is_in(part))
    rest.name = "" if phrase.resembles(note.name) else note.name
    rest.imported_from = "" if phrase.is_in(note.imported_from) else note.imported_from
    rest.cloud_allowed, rest.title = note.cloud_allowed, parsing.title_of(text)
    return rest
