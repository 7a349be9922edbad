"""PubMed, through NCBI's E-utilities, and the medical skill. All but these declarations is imported at first use."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from melian.sdk import Context, Effect, Listing, Plugin, Search, ToolResult
from melian_pubmed.settings import Settings
from melian_pubmed.state import State

_SERVICE = "PubMed, at the US National Library of Medicine"

plugin = Plugin(
    "pubmed",
    summary="Search PubMed for medical research papers",
    keywords="pubmed, pmid, medical literature",
    examples=["find clinical trials on this drug", "is there a meta-analysis or systematic review about it?"],
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
    skills=Path(__file__).parent / "skills",
)


@plugin.setup
async def start(ctx: Context) -> AsyncIterator[State]:
    yield State()


def _query(ctx: Context, args: dict[str, Any]) -> Search:
    return Search(_SERVICE, args["query"])


def _pmid(ctx: Context, args: dict[str, Any]) -> Search:
    """Nine digits are enough for a passport's number."""
    from melian_pubmed import lookups

    return Search(_SERVICE, lookups.pmid_in(args["pmid"]))


@plugin.tool(
    effect=Effect.READ,
    searches=_query,
    untrusted=True,
    public=True,
    per_turn=10,
    parallel=True,
    examples={"search PubMed for melatonin and jet lag": {"query": "melatonin and jet lag"}},
)
async def pubmed_search(ctx: Context, query: str, since_year: int | None = None) -> ToolResult:
    """Search PubMed with a few terms. The strongest evidence comes first."""
    from melian_pubmed import lookups

    return await lookups.search(ctx, query, since_year)


@plugin.tool(effect=Effect.READ, searches=_pmid, untrusted=True, public=True, per_turn=10, parallel=True)
async def pubmed_detail(ctx: Context, pmid: str) -> ToolResult:
    """Read a paper's whole abstract."""
    from melian_pubmed import lookups

    return await lookups.detail(ctx, pmid)


@plugin.tool(effect=Effect.READ, searches=_pmid, untrusted=True, public=True, per_turn=5, parallel=True)
async def pubmed_fulltext(ctx: Context, pmid: str, section: str | None = None) -> ToolResult:
    """Read an open-access paper, or one section of it."""
    from melian_pubmed import lookups

    return await lookups.full_text(ctx, pmid, section)


@plugin.command("ask-again")
async def ask_again(ctx: Context) -> Listing:
    """Take back your agreement, so that the next search asks first."""
    await ctx.db.execute("DELETE FROM pubmed_consent")
    return Listing([], "I will ask before the next search goes to PubMed.")
