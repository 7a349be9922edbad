"""Answers from the owner's own documents. It always runs, so all but these declarations is imported at first use."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from melian.sdk import (
    Briefing,
    Context,
    Draft,
    Effect,
    Finding,
    GiveUp,
    Listing,
    Opening,
    Phrase,
    Plugin,
    ToolResult,
    Trace,
    Verdict,
    require_extra,
)
from melian.sdk.views import View

plugin = Plugin(
    "library",
    summary="Search the owner's books, manuals and papers, and cite them",
    keywords="my library, our library, my books, my documents, my pdfs, textbook, handbook, the manual, which page",
    examples=[
        "what does my textbook say about that?",
        "look it up in the dishwasher manual",
        "find the passage in that book, with the page number",
        "according to the papers I added, what causes it?",
    ],
    migrations=Path(__file__).parent / "migrations",
    together=[("library_search", "library_read")],
)


@plugin.setup
async def _one_change_at_a_time(ctx: Context) -> AsyncIterator[asyncio.Lock]:
    yield asyncio.Lock()


@plugin.background
async def _resume(ctx: Context) -> None:
    imports = await ctx.db.rows("SELECT * FROM library_imports")
    if imports or await ctx.db.row("SELECT 1 FROM library_documents WHERE NOT ready AND replaced IS NULL"):
        from melian_library import adding

        await adding.resume(ctx, imports)


@plugin.tool(
    effect=Effect.READ,
    per_turn=10,
    parallel=True,
    examples={
        "what does the manual say about descaling the kettle?": {"query": "descaling the kettle"},
        "search my library for the causes of inflation": {"query": "causes of inflation"},
        "how deep do I plant tulips, according to my books?": {"query": "how deep to plant tulips"},
    },
)
async def library_search(ctx: Context, query: str, within: Annotated[str, "a collection or title"] = "") -> ToolResult:
    """Search the owner's documents. Cite each passage you use as it is labelled: (Title, p. N)."""
    from melian_library import finding

    return await finding.search(ctx, query, within)


@plugin.tool(
    effect=Effect.READ,
    untrusted=True,
    per_turn=10,
    parallel=True,
    examples={"read me page 12 of the boiler manual": {"title": "boiler manual", "place": "12"}},
)
async def library_read(ctx: Context, title: str, place: Annotated[str | int, "pages (3-4) or a section"]) -> ToolResult:
    """Read on in a library document."""
    from melian_library import finding

    return await finding.read(ctx, title, str(place))


@plugin.briefing
async def _brief(ctx: Context, opening: Opening) -> Briefing:
    from melian_library import checking

    return await checking.brief(ctx, opening)


@plugin.reply_check
async def _check_citations(ctx: Context, draft: Draft) -> Verdict | None:
    from melian_library import checking

    return await checking.check(ctx, draft)


@plugin.command("add")
async def _add(ctx: Context, path: Path, collection: str = "") -> Listing:
    """Add a file, or every file in a folder. It can be searched when this returns."""
    from melian_library import adding

    return await adding.add(ctx, path, collection)


@plugin.command("list")
async def _list(ctx: Context, collection: str = "", replaced: bool = False) -> Listing:
    """Show the documents. With --replaced, those that made way for another at their path."""
    from melian_library import listing
    from melian_library import replaced as earlier

    return await (earlier.listing if replaced else listing.listing)(ctx, collection)


@plugin.command("remove")
async def _remove(ctx: Context, name: str) -> Listing:
    """Forget a document, by its title or its file's name. The file stays."""
    from melian_library import listing

    return await listing.remove(ctx, name)


@plugin.command("restore")
async def _restore(ctx: Context, number: int) -> Listing:
    """Bring back a replaced document, by its number."""
    from melian_library import replaced

    return await replaced.restore(ctx, number)


@plugin.command("discard")
async def _discard(ctx: Context, number: int) -> Listing:
    """Forget a replaced document for good, by its number."""
    from melian_library import replaced

    return await replaced.discard(ctx, number)


@plugin.eraser(tables=["library_documents"])
async def _traces(ctx: Context, phrase: Phrase) -> list[Trace]:
    from melian_library import erasing

    return await erasing.traces(ctx, phrase)


@plugin.view(icon="M5 4h4v16H5zM9 7h4v13H9zM14 8l4-1 3 12-4 1z")
async def _show(ctx: Context) -> View:
    from melian_library import listing

    return await listing.view(ctx)


@plugin.check
async def _reads_pdfs(ctx: Context) -> list[Finding]:
    try:
        require_extra("library", "pypdfium2", "openpyxl", "xlrd", "striprtf")
    except GiveUp as error:
        return [Finding("The library cannot read PDFs, workbooks or RTF", str(error), optional=True)]
    return [Finding("The library can read PDFs")]
