"""The latest notes, for the web page."""

from melian.sdk.text import shorten
from melian.sdk.views import Action, Input, Item, Section, Tag, View
from melian_knowledge import formatting, searching
from melian_knowledge.state import KnowledgeContext

_SHOWN = 100


async def show(ctx: KnowledgeContext) -> View:
    folders: dict[str, list[Item]] = {}
    for note in (await searching.latest(ctx, "", "", _SHOWN))[0]:
        tags = [Tag(text) for text in (note.kind, formatting.day(ctx, note), formatting.two_readings(note)) if text]
        tags += [Tag(text, "warning") for text in formatting.cautions(note)]
        delete = Action("Delete", "knowledge_delete", {"note": str(note.id)}, destroys=True)
        detail = "" if note.text.casefold() == note.title.casefold() else shorten(note.text, 300)
        folders.setdefault(note.folder or "Unfiled", []).append(Item(note.title, detail, tags, [delete]))
    return View(
        "Your latest notes, by folder.",
        [Section(folder, items) for folder, items in folders.items()],
        "No notes yet. Write one here, or say “note: the ferry only takes cash”.",
        Action("Save", "knowledge_save", inputs=[Input("text", "New note", required=True)]),
    )
