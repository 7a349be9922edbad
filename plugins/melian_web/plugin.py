"""Searching and reading the web, with no browser. All but these declarations is imported at first use."""

from typing import Annotated, Any, Literal

from melian.sdk import Effect, Finding, GiveUp, Plugin, RetryLater, Search, ToolResult, require_extra
from melian.sdk.network.addresses import site_of, web_url
from melian_web.settings import Settings, WebContext

plugin = Plugin(
    "web",
    summary="Search the internet, and read an article or a page from its link",
    keywords=(
        "search the web, search online, on the web, on the internet, google it, google for, look it up, weather, "
        "the news, http, https"
    ),
    examples=[
        "google it",
        "https://www.example.com/blog/2026/some-post.html",
        "what's the weather forecast for the weekend?",
        "who won the match last night?",
        "what are the opening hours of the pharmacy?",
        "find reviews and prices of robot vacuum cleaners",
        "what is the exchange rate of the yen right now?",
    ],
    settings=Settings,
)


def _search(ctx: WebContext, args: dict[str, Any]) -> Search:
    return Search(ctx.settings.service, args["query"])


@plugin.tool(
    effect=Effect.READ,
    searches=_search,
    per_turn=5,
    untrusted=True,
    public=True,
    examples={
        "search the web for sourdough recipes": {"query": "sourdough recipes"},
        "look up ferry times to Tangier online": {"query": "ferry times to Tangier"},
        "what's the latest news on the rail strike?": {"query": "rail strike", "within": "week"},
    },
)
async def web_search(
    ctx: WebContext,
    query: Annotated[str, "in the owner's words if you can"],
    within: Literal["day", "week", "month", "year"] | None = None,
) -> ToolResult:
    """Search the web."""
    from melian_web.searching import search

    return await search(ctx, query, within)


async def _site(ctx: WebContext, args: dict[str, Any]) -> str:
    return site_of(web_url(args["url"]))


async def _preview(ctx: WebContext, args: dict[str, Any]) -> str:
    return f"Read a page on {await _site(ctx, args)}."


@plugin.tool(
    effect=Effect.FETCH,
    per_turn=3,
    untrusted=True,
    public=True,
    preview=_preview,
    scope=_site,
    examples={
        "summarise this article: https://example.com/story": {"url": "https://example.com/story"},
        "what does the page at https://example.org/faq say?": {"url": "https://example.org/faq"},
    },
)
async def web_extract(ctx: WebContext, url: str) -> ToolResult:
    """Read a web page's text. Quicker than the browser."""
    from melian_web.reading import extract

    return await extract(ctx, url)


@plugin.probe(seconds=600)
async def can_search(ctx: WebContext) -> None:
    for finding in await check(ctx):
        if finding.cure:
            raise (GiveUp if finding.optional else RetryLater)(finding.cure)


@plugin.check
async def check(ctx: WebContext) -> list[Finding]:
    from melian_web.searching import check_searxng

    try:
        require_extra("web", "trafilatura")
        if ctx.settings.searxng:
            return [await check_searxng(ctx.settings)]
        require_extra("web", "ddgs")
    except GiveUp as error:
        return [Finding("Searching and reading the web lacks a library", str(error), optional=True)]
    return [Finding(f"Searches go to {ctx.settings.engines}, through ddgs")]
