"""Takes in what the owner has done in the folder: edits, moves, new files and deletions."""

import asyncio
from datetime import timedelta
from pathlib import PurePosixPath

from melian.sdk import Address, MelianError
from melian.sdk.text import count, overlap, plain_words
from melian_knowledge import files, notes
from melian_knowledge.notes import Note
from melian_knowledge.state import KnowledgeContext

_MOST_AT_ONCE = 200
_GRACE = timedelta(seconds=2)  # an editor may remove a file before it writes the new one
_FEWEST_IN_A_MISHAP = 3
_ALIKE = 0.5  # of their words


async def agree(ctx: KnowledgeContext, present: dict[str, str], known: dict[str, str]) -> bool:
    """Both map paths to stamps. False if there is more to do at the next scan."""
    changed = sorted(path for path, stamp in present.items() if known.get(path) != stamp)
    # An empty file is about to be written.
    changed = [path for path in changed if path not in ctx.state.skipped and not present[path].endswith(":0")]
    for path in changed[:_MOST_AT_ONCE]:
        try:
            if path != path.encode(errors="replace").decode():
                raise MelianError("Its name is not UTF-8. Rename it.")
            text = await asyncio.to_thread(files.read, ctx.state.folder / path)
        except MelianError as error:
            ctx.state.skipped[path] = present[path], f"knowledge/{files.shown(path)} was skipped. {error}"
            if len(ctx.state.skipped) <= 3:
                key = f"knowledge:{notes.digest_of(repr(ctx.state.skipped[path]))}"
                await ctx.host.deliver(ctx.state.skipped[path][1], key=key, to=Address(), marked=True)
        else:
            await _take(ctx, path, text, present)
    return len(changed) <= _MOST_AT_ONCE and await _let_go(ctx, present)


async def _take(ctx: KnowledgeContext, path: str, content: str, present: dict[str, str]) -> None:
    uid, head, text = await asyncio.to_thread(files.parts, content)
    digest = notes.digest_of(text)
    claims = "uid = ? OR path = ? COLLATE NOCASE OR digest = ?", uid, path, digest
    living = await notes.where(ctx, *claims)
    deleted = await notes.where(ctx, "uid = ? OR digest = ? ORDER BY id DESC", uid, digest, deleted=True)
    deleted = [note for note in deleted if note.uid == uid or PurePosixPath(note.path).name == PurePosixPath(path).name]
    # A note whose own file is still there has only been copied.
    free = [note for note in living if note.path == path or note.path not in present]
    free = [note for note in free if note.path or note.uid == uid]
    free.sort(key=lambda note: (note.digest != digest, note.path != path))
    note = max([*free, *deleted], key=lambda note: note.uid == uid, default=None)  # failing that, the first
    if note is None:
        created = min(int(present[path].partition(":")[0]) / 1e9, ctx.now().timestamp())
        new = Note(content, text, True, "found", max(created, 0), name=path, head=head, placed="owner")
        new.path, new.stamp, new.title = path, present[path], PurePosixPath(path).stem
        await notes.add(ctx, new)
        return
    edited = text != note.text
    in_place = note.path == path and (uid == note.uid or note.source == "found")
    is_its_own = in_place or overlap(set(plain_words(note.text)), set(plain_words(text))) >= _ALIKE
    if edited and (any(other.marked for other in living) or not is_its_own):
        note.marked = True
    for other in living:
        if other is not note and other.path == path:  # this one was moved onto its file
            await notes.remove(ctx, other)
    if note.path and note.folder.lower() != path.rpartition("/")[0].lower():
        note.placed = "owner"
    elif note.path and note.path != path:  # links go by the name that the owner gave, so it must stay
        note.untouched = False
    rewritten = edited or (present[path] != note.stamp and content != files.render(note, ctx.host.zone))
    renamed = note.source == "found" and note.path != path
    if rewritten:
        note.text, note.digest, note.head, note.untouched = text, digest, head, False
    if rewritten or renamed:
        note.name, note.due, note.tries = path if renamed else note.name, 0, 0
    note.path, note.stamp = path, present[path]
    if any(note is each for each in deleted):
        note.due = 0
        await notes.add(ctx, note)
    else:
        await notes.keep(ctx, note, "" if edited else None)


async def _let_go(ctx: KnowledgeContext, present: dict[str, str]) -> bool:
    filed = await ctx.db.rows("SELECT id, path FROM knowledge_notes WHERE stamp != ''")
    gone = frozenset(row["id"] for row in filed if row["path"] not in present)
    if gone != ctx.state.missing[0]:
        ctx.state.missing = gone, ctx.host.clock.now()
    if not gone or ctx.host.clock.now() < ctx.state.missing[1] + _GRACE:
        return not gone
    mishap = len(gone) == len(filed) or (len(gone) >= _FEWEST_IN_A_MISHAP and len(gone) * 2 > len(filed))
    for number in gone:
        if mishap:
            await ctx.db.execute("UPDATE knowledge_notes SET stamp = '' WHERE id = ?", (number,))
        else:
            await notes.remove(ctx, (await notes.by_ids(ctx, [number]))[number])
    ctx.state.missing = frozenset(), ctx.host.clock.now()
    if mishap:
        await ctx.host.report(
            f"{ctx.state.folder} has lost {count(len(gone), 'file')} at once, so I have kept the notes. "
            "`melian knowledge restore` writes them again, and `melian knowledge prune` deletes them."
        )
    return True
