"""Notices changes in the folder. While there are none it loads nothing else."""

import asyncio
import time

from melian_knowledge.settings import SCHEMAS
from melian_knowledge.stamps import listing
from melian_knowledge.state import KnowledgeContext

_ASKED_PAUSE = 20  # times the cost of a scan, so a large folder is scanned less often


async def scan(ctx: KnowledgeContext) -> None:
    """Bring the notes up to date with the folder, unless it is large and was scanned a moment ago."""

    def timed() -> dict[str, str]:
        began = time.thread_time()
        found = listing(ctx.state.folder, (".md", ".yaml", ".yml"))
        ctx.state.scan_cost, ctx.state.scanned_at = time.thread_time() - began, time.monotonic()
        return found

    if ctx.state.scan_cost > 0.01 and time.monotonic() < ctx.state.scanned_at + ctx.state.scan_cost * _ASKED_PAUSE:
        return
    async with ctx.state.lock:
        found = await asyncio.to_thread(timed)
        if (seen := hash(frozenset(found.items()))) == ctx.state.seen:
            return
        files = {path: stamp for path, stamp in found.items() if path.lower().endswith(".md")}
        if ctx.state.schema_stamps or any(path.startswith(f"{SCHEMAS}/") for path in found):
            from melian_knowledge import schemas

            await schemas.current(ctx)
        rows = await ctx.db.rows("SELECT path, stamp FROM knowledge_notes WHERE stamp != ''")
        known = {row["path"]: row["stamp"] for row in rows}
        ctx.state.skipped = {path: why for path, why in ctx.state.skipped.items() if files.get(path) == why[0]}
        if known != files:
            from melian_knowledge.syncing import agree

            ctx.state.seen = None
            if not await agree(ctx, files, known):
                return
        ctx.state.seen = seen
