"""Copies a folder's Markdown and text files in, a batch at a time."""

import asyncio
import math
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from melian.sdk import MelianError
from melian_knowledge import capture, files, notes
from melian_knowledge.notes import Note
from melian_knowledge.stamps import listing
from melian_knowledge.state import KnowledgeContext

_SUFFIXES = (".md", ".markdown", ".txt")
_MOST_FILES = 100_000


async def import_batch(ctx: KnowledgeContext, source: Path, mine: bool, start: int, most: int | None) -> dict[str, Any]:
    if not start or not ctx.state.importing or ctx.state.importing[0] != source:
        ctx.state.importing = source, *await asyncio.to_thread(_survey, source, ctx.state.folder)
    _, paths, others = ctx.state.importing
    batch = paths[start : start + most if most else None]
    added, known, skipped = 0, 0, []
    for path in batch:
        name = files.shown(path.name if path == source else str(path.relative_to(source)))
        try:
            new = await asyncio.to_thread(_read, path, name, not mine, ctx.host.zone)
        except MelianError as error:
            skipped.append(f"{name} was skipped. {error}")
            continue
        note = await notes.add(ctx, new, unless_since=-math.inf)
        await capture.process(ctx, note.id)
        added, known = added + (note is new), known + (note is not new)
    if (done := start + len(batch)) >= len(paths):
        ctx.state.importing = None
    return {"total": len(paths), "done": done, "added": added, "known": known, "skipped": skipped, "others": others}


def _survey(source: Path, own: Path) -> tuple[list[Path], int]:
    """The files to read, and how many others there are."""
    if not source.exists():
        raise MelianError(f"There is no folder {source}.")
    if source.resolve().is_relative_to(own.resolve()):
        raise MelianError(f"{source} is in the notes' own folder, whose files are picked up without importing.")
    found = [source] if source.is_file() else [source / name for name in sorted(listing(source))]
    paths = [path for path in found if path.suffix.lower() in _SUFFIXES]
    if not paths:
        raise MelianError(f"{source} has no Markdown or text files that I can read. Others go in the library.")
    if len(paths) > _MOST_FILES:
        raise MelianError(f"{source} holds over {_MOST_FILES:,} notes. Import its folders one at a time.")
    return paths, len(found) - len(paths)


def _read(path: Path, name: str, marked: bool, zone: tzinfo) -> Note:
    content = files.read(path)
    _, head, text = files.parts(content)
    if not (text := text or head.strip()):
        raise MelianError("It is empty.")
    given, created = files.given(head), 0.0
    with suppress(OSError):
        created = max(0, path.stat().st_mtime)
    with suppress(ValueError, OverflowError):
        written = datetime.fromisoformat(str(given.get("created") or given.get("date")))
        if 1900 < written.year < 3000:
            created = written.replace(tzinfo=written.tzinfo or zone).timestamp()
    note = Note(content, text, marked, "imported", created, name=name, head=head, title=Path(name).stem)
    note.imported_from = files.shown(str(path))
    return note
