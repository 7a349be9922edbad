"""Chooses a note's path, and keeps its file."""

import asyncio
from collections import defaultdict
from pathlib import PurePosixPath

from melian_knowledge import files, kinds, stamps
from melian_knowledge.notes import Note
from melian_knowledge.settings import Schema
from melian_knowledge.state import KnowledgeContext

INBOX = "inbox"
SURE = 0.5
_ALIKE = 0.45
_ALIKE_WITHIN_A_KIND = 0.3


def choose(
    ctx: KnowledgeContext, note: Note, schema: Schema | None, neighbours: list[tuple[Note, float]]
) -> tuple[str, str]:
    """A path without its ending, and what chose it."""
    came = PurePosixPath(files.inside(note.name))
    if len(came.parts) > 1:  # the links between imported notes go by these names
        return str(came.with_suffix("")), "import"
    folder, placed = _folder(note, schema, neighbours)
    dated = f"{note.time.astimezone(ctx.host.zone):%F}-" if placed == "date" or note.kind in kinds.DATED else ""
    return f"{folder}/{came.stem or dated + files.slug(note.title)}", placed


def _folder(note: Note, schema: Schema | None, neighbours: list[tuple[Note, float]]) -> tuple[str, str]:
    if schema and (folder := files.inside(schema.folder)):
        return folder, "schema"
    votes: dict[str, float] = defaultdict(float)
    for other, similarity in neighbours:
        # Someone else may have named the folder of an imported note.
        if other.folder in ("", INBOX) or (other.marked and other.placed == "import"):
            continue
        if other.placed == "owner" and similarity >= (_ALIKE_WITHIN_A_KIND if other.kind == note.kind else _ALIKE):
            return other.folder, "taught"
        if similarity >= _ALIKE and (other.kind == note.kind or other.folder not in kinds.FOLDERS.values()):
            votes[other.folder] += (1 - votes[other.folder]) * similarity
    weights, confidence = note.record["weights"], note.record["confidence"]["kind"]
    by_entities = weights["parsing"] * confidence if confidence >= SURE else 0
    if votes and weights["embedding"] * max(votes.values()) > by_entities:
        return max(votes, key=votes.__getitem__), "neighbours"
    if confidence >= SURE:
        return kinds.FOLDERS.get(note.kind) or files.slug(note.kind), "entities"
    return INBOX, "date"


async def file(ctx: KnowledgeContext, note: Note, wanted: str, placed: str) -> None:
    """Write the note's file, or bring it up to date. One that the owner has edited or moved stays as it is."""
    root, content = ctx.state.folder, files.render(note, ctx.host.zone)
    if note.path and not await asyncio.to_thread(files.is_as_written, root, note):
        return
    if note.path and (note.placed == "owner" or wanted.rpartition("/")[0] == note.folder):
        note.stamp = await asyncio.to_thread(files.rewrite, root, note, content)
        return
    old, stamp = note.path, note.stamp
    await write(ctx, note, wanted)
    note.placed = placed
    if old and stamps.stamp(root / old) == stamp:
        (root / old).unlink()


async def write(ctx: KnowledgeContext, note: Note, wanted: str) -> None:
    sql = "SELECT path FROM knowledge_notes WHERE path COLLATE NOCASE BETWEEN ?1 AND ?1 || '/' AND id != ?2"
    taken = {row["path"].lower() for row in await ctx.db.rows(sql, (wanted, note.id))}
    content = files.render(note, ctx.host.zone)
    note.path, note.stamp = await asyncio.to_thread(files.create, ctx.state.folder, wanted, content, taken)
    note.untouched = True
