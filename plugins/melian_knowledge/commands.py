"""`melian knowledge`. `melian note` uses `save` and `import`."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from melian.sdk import Context, Listing, ToolError
from melian.sdk.text import count
from melian_knowledge.desk import desk_of
from melian_knowledge.plugin import knowledge_delete, plugin
from melian_knowledge.watching import look


@plugin.command("save")
async def save(ctx: Context, text: str, clipped: bool = False) -> Listing:
    """Save a note. With --clipped it counts as someone else's words."""
    from melian_knowledge import capture, wording

    note, is_new = await capture.save(ctx, text, marked=clipped)
    return Listing(wording.row(ctx, note) | {"new": is_new}, wording.saved(note, is_new))


@plugin.command("import")
async def import_folder(
    ctx: Context,
    folder: Path,
    mine: bool = False,
    start: Annotated[int, Field(ge=0)] = 0,
    most: Annotated[int, Field(ge=1)] | None = None,
) -> Listing:
    """Import Markdown and text files. `melian note --import` does this with a progress bar."""
    from melian_knowledge.importing import import_batch

    done = await import_batch(ctx, folder, mine, start, most)
    return Listing(done, "\n".join([*done["skipped"], f"Imported {count(done['added'], 'note')}."]))


@plugin.command("search")
async def search(ctx: Context, query: str, limit: Annotated[int, Field(ge=1, le=100)] = 10) -> Listing:
    """Search the notes by words and meaning."""
    from melian_knowledge import finding, wording

    await look(ctx)
    found = await finding.search(ctx, query, limit)
    return Listing([wording.row(ctx, note) for note, _ in found], wording.found(ctx, found).text)


@plugin.command("list")
async def list_notes(
    ctx: Context, kind: str = "", containing: str = "", limit: Annotated[int, Field(ge=1)] = 50, deleted: bool = False
) -> Listing:
    """List notes, newest first."""
    from melian_knowledge import finding, wording

    await look(ctx)
    found, total = await finding.latest(ctx, kind, containing, limit, deleted=deleted)
    return Listing([wording.row(ctx, note) for note in found], wording.listed(ctx, found, total).text)


@plugin.command("show")
async def show(ctx: Context, note: str) -> Listing:
    """Show a note, its original text, and how it was worked out."""
    from melian_knowledge import finding, wording

    await look(ctx)
    found = await finding.named(ctx, note)
    return Listing(wording.row(ctx, found), wording.in_full(ctx, found))


@plugin.command("trust")
async def trust(ctx: Context, note: str) -> Listing:
    """Say that a note, or all that is now in a folder such as journal/, is your own words."""
    from melian_knowledge import finding, notes

    await look(ctx)
    async with desk_of(ctx).lock:
        for each in (chosen := await finding.note_or_folder(ctx, note)):
            each.marked = False
            await notes.keep(ctx, each)
    return Listing([each.id for each in chosen], f"Counted as your own words: {count(len(chosen), 'note')}.")


@plugin.command("refine")
async def refine(ctx: Context, note: str) -> Listing:
    """Let the light model, even a cloud one, refine a note or all that is now in a folder such as journal/."""
    from melian_knowledge import finding, notes

    if not ctx.settings.refine:
        raise ToolError("Refining is turned off. Set plugins.knowledge.refine to true.")
    await look(ctx)
    async with desk_of(ctx).lock:
        chosen = [each for each in await finding.note_or_folder(ctx, note) if each.status.get("refining") != "done"]
        for each in chosen:
            each.to_refine = each.cloud_allowed = True
            await notes.keep(ctx, each)
    return Listing([each.id for each in chosen], f"The light model will be sent {count(len(chosen), 'note')}.")


@plugin.command("delete")
async def delete(ctx: Context, note: str) -> Listing:
    """Delete a note. `undelete` brings it back."""
    return Listing({"deleted": note}, (await knowledge_delete(ctx, note)).text)


@plugin.command("undelete")
async def undelete(ctx: Context, number: Annotated[int, Field(ge=1, lt=2**63)]) -> Listing:
    """Bring back a deleted note. `list --deleted` shows them."""
    from melian_knowledge import deleting, wording

    note = await deleting.undelete(ctx, number)
    return Listing(wording.row(ctx, note), f"Brought back {wording.line(ctx, note)}")


@plugin.command("restore")
async def restore(ctx: Context) -> Listing:
    """Write again the files that went missing with their folder."""
    from melian_knowledge import deleting

    await look(ctx)
    written = await deleting.write_missing(ctx)
    return Listing({"written": written}, f"Wrote {count(written, 'file')}.")


@plugin.command("prune")
async def prune(ctx: Context) -> Listing:
    """Delete the notes whose files went missing with their folder."""
    from melian_knowledge import deleting

    await look(ctx)
    missing = await deleting.missing(ctx)
    for note in missing:
        await deleting.delete(ctx, note.id)
    return Listing({"deleted": len(missing)}, f"Deleted {count(len(missing), 'note')}.")


@plugin.command("status")
async def status(ctx: Context) -> Listing:
    """Count the notes, and name what has gone wrong."""
    await look(ctx)
    desk = desk_of(ctx)
    (row,) = await ctx.db.rows("SELECT count(*), count(due), sum(to_refine) FROM knowledge_notes")
    failing = await ctx.db.rows("SELECT id, record FROM knowledge_notes WHERE tries > 0 ORDER BY id DESC LIMIT 10")
    problems = [*desk.schemas[2], *(why for _, why in desk.skipped.values())]
    problems += [f"Note {each['id']}: {json.loads(each['record']).get('problem')}" for each in failing]
    rows = {"notes": row[0], "pending": row[1], "to_refine": row[2] or 0, "problems": problems}
    summary = f"{count(row[0], 'note')} in {desk.folder}; {row[1]:,} pending, {row[2] or 0:,} to refine."
    held_back = "json_extract(status, '$.refining') = 'held back' AND NOT to_refine"
    if await ctx.db.row(f"SELECT 1 FROM knowledge_notes WHERE {held_back}"):
        summary += " Imported and found notes go to a cloud model only after `melian knowledge refine FOLDER/`."
    return Listing(rows | {"folder": str(desk.folder)}, "\n".join([summary, *problems]))
