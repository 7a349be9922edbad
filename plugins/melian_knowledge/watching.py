"""The background loop: scans the folder, and works on the notes that are due."""

from datetime import timedelta

from melian.sdk.retrying import pause
from melian_knowledge.scanning import scan
from melian_knowledge.state import KnowledgeContext

_SHORTEST_SECONDS = 3.0
_IDLE_PAUSE = 1_000  # times the cost of a scan


async def watch(ctx: KnowledgeContext) -> None:
    while True:
        await scan(ctx)
        if ctx.state.awaits_an_embedder and ctx.memory.embedding_model:
            ctx.state.awaits_an_embedder = False
            await ctx.db.execute("UPDATE knowledge_notes SET due = 0 WHERE instr(status, 'no embedder')")
            ctx.state.has_work = True
        if ctx.state.has_work:
            await _work(ctx)
        idle = 0 if ctx.state.seen is None else ctx.state.scan_cost * _IDLE_PAUSE
        await pause(ctx.host.clock, timedelta(seconds=max(_SHORTEST_SECONDS, idle)))


async def _work(ctx: KnowledgeContext) -> None:
    ctx.state.has_work = False
    while row := await ctx.db.row("SELECT id, due FROM knowledge_notes WHERE due IS NOT NULL ORDER BY due LIMIT 1"):
        if row["due"] > ctx.now().timestamp():
            ctx.state.has_work = True
            return
        from melian_knowledge.capture import process

        await process(ctx, row["id"])
