"""The plugin, its tools and its background work."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from melian.sdk import Context, Effect, Finding, Opening, Phrase, Plugin, ToolResult, Trace
from melian.sdk.errors import require_extra
from melian_knowledge.desk import Desk, desk_of
from melian_knowledge.settings import Settings
from melian_knowledge.watching import look, watch

_KEPT = "(?:note|idea|thought|recipe|quote|link|poem)"

plugin = Plugin(
    "knowledge",
    summary="Save and search the owner's notes: ideas, recipes, quotes, links, journal entries",
    examples=[
        "jot this thought down for me",
        "keep this recipe somewhere",
        "what did I write about the kitchen renovation?",
        "find that idea I had for a short story",
        "add this to my journal",
        "bookmark this link for later",
    ],
    keywords="my * notes, my * note, a note, the * note, note that, note down, jot down, my journal, obsidian, "
    "this idea, this recipe, this quote",
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
    histories=["knowledge_deleted"],
)


@plugin.setup
async def open_desk(ctx: Context) -> AsyncIterator[Desk]:
    require_extra("knowledge", "yaml")
    yield Desk(ctx.host.home / "knowledge", ctx.host.clock.now())


plugin.background(watch)


@plugin.eraser(tables=["knowledge_notes"])
async def find_traces(ctx: Context, phrase: Phrase) -> list[Trace]:
    from melian_knowledge import erasing

    return await erasing.traces(ctx, phrase)


@plugin.background
async def refine(ctx: Context) -> None:
    while ctx.settings.refine:
        if await ctx.db.row("SELECT 1 FROM knowledge_notes WHERE to_refine AND due IS NULL"):
            from melian_knowledge.refining import refine_one

            await refine_one(ctx)
        else:
            await ctx.host.clock.sleep_until(None, desk_of(ctx).to_refine)


@plugin.briefing
async def give_way(ctx: Context, opening: Opening) -> None:
    """A local model answers one call at a time, and the owner's comes first."""
    desk = desk_of(ctx)
    desk.busy_at = ctx.host.clock.now()
    if desk.refining:
        desk.refining.cancel()


@plugin.tool(
    effect=Effect.WRITE,
    cues=rf"^(?:idea|note(?! down))\b|\b(?:make|take) a note\b|\b(?:save|keep|store) (?:this|that|an?|my) {_KEPT}\b"
    r"|\b(?:to|in) my (?:notes|journal)\b",
    examples={
        "make a note that the gate code is 4417": {"text": "the gate code is 4417"},
        "save this idea: a lamp that runs on gravity": {"text": "a lamp that runs on gravity"},
        "put in my notes that the ferry only takes cash": {"text": "the ferry only takes cash"},
    },
)
async def knowledge_save(ctx: Context, text: Annotated[str, "The owner's words, unchanged"]) -> ToolResult:
    """Save a note. It is titled and filed for you."""
    from melian_knowledge import capture, wording

    note, is_new = await capture.save(ctx, text, marked=ctx.caller.marked)
    return ToolResult(wording.saved(note, is_new), untrusted=note.marked and not is_new)


@plugin.tool(
    effect=Effect.READ,
    cues=r"\bmy notes?\b",
    examples={"what do my notes say about sourdough?": {"query": "sourdough"}},
)
async def knowledge_search(ctx: Context, query: str, limit: Annotated[int, Field(ge=1, le=20)] = 5) -> ToolResult:
    """Search the notes by words and meaning."""
    from melian_knowledge import finding, wording

    await look(ctx)
    return wording.found(ctx, await finding.search(ctx, query, limit))


@plugin.tool(
    effect=Effect.READ, examples={"show my latest notes": {}, "which recipes have I saved?": {"kind": "recipe"}}
)
async def knowledge_list(
    ctx: Context,
    kind: Annotated[str, "A kind such as idea or recipe, a tag or a folder"] = "",
    containing: str = "",
    limit: Annotated[int, Field(ge=1, le=200)] = 20,
) -> ToolResult:
    """List notes, newest first."""
    from melian_knowledge import finding, wording

    await look(ctx)
    return wording.listed(ctx, *await finding.latest(ctx, kind, containing, limit))


async def _which(ctx: Context, args: dict[str, Any]) -> str:
    from melian_knowledge import finding, wording

    return f"Delete {wording.line(ctx, await finding.named(ctx, args['note'], exactly=True))}"


@plugin.tool(effect=Effect.STEER, preview=_which, examples={"delete note 12": {"note": "12"}})
async def knowledge_delete(ctx: Context, note: Annotated[str, "Its number or title"]) -> ToolResult:
    """Delete a note."""
    from melian_knowledge import deleting, finding

    gone = await deleting.delete(ctx, (await finding.named(ctx, note, exactly=True)).id)
    text = f"Deleted note {gone.id}, “{gone.title}”. `melian knowledge undelete {gone.id}` brings it back."
    return ToolResult(text, untrusted=gone.marked)


@plugin.check
async def check(ctx: Context) -> list[Finding]:
    desk = desk_of(ctx)
    findings = [Finding(problem, "Mend the file.") for problem in desk.schemas[2]]
    findings += [Finding(why, "Mend the file, or move it out of knowledge/.") for _, why in desk.skipped.values()]
    for where, what, cure in (
        ("path != '' AND stamp = ''", "whose files are missing", "Run `melian knowledge restore`, or `prune`."),
        ("tries > 0", "waiting to be tried again", "`melian knowledge status` says why."),
    ):
        if rows := await ctx.db.rows(f"SELECT id FROM knowledge_notes WHERE {where}"):
            findings.append(Finding(f"Notes {what}: {len(rows):,}", cure))
    return findings or [Finding(f"Notes are kept in {desk.folder}")]
