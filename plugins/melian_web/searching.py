"""Searches on the owner's SearXNG, or else through ddgs."""

import asyncio
import json
from dataclasses import dataclass
from urllib.parse import urlencode

from melian.sdk import Finding, ToolError, ToolResult, needing_extra
from melian.sdk.fetching import HttpError, fetch
from melian.sdk.network.addresses import AddressRule, destination, host_and_port, not_echoed
from melian.sdk.text import shorten, tidy
from melian_web.settings import Settings, WebContext

_LONGEST_QUERY = 500
_MOST_RESULTS = 8
_LARGEST_REPLY = 5_000_000
_SEARXNG_CURES = {
    403: "Add json to search.formats in its settings.yml, since that is off by default.",
    429: "Its limiter allows few API calls. Turn the limiter off, or add this machine to its pass_ip list.",
}


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


async def search(ctx: WebContext, query: str, within: str | None) -> ToolResult:
    query = " ".join(tidy(query).split())
    if not 0 < len(query) <= _LONGEST_QUERY:
        raise ToolError(f"Give some words to search for, of {_LONGEST_QUERY} characters at most.")
    try:
        found = await (_searxng if ctx.settings.searxng else _ddgs)(ctx.settings, query, within)
    except ToolError as error:
        raise ToolError(f"The search failed. {error}") from None
    hits = list({hit.url: hit for hit in found if hit.url.startswith(("http://", "https://"))}.values())[:_MOST_RESULTS]
    entries = [
        f"{place}. {shorten(hit.title, 120)}\n{shorten(hit.url, 2_000)}\n{shorten(hit.snippet, 300)}".strip()
        for place, hit in enumerate(hits, 1)
    ]
    text = "\n\n".join(entries) or "Nothing was found. Try other words."
    return ToolResult(text, links=not_echoed((hit.url for hit in hits), [query]))


async def check_searxng(settings: Settings) -> Finding:
    try:
        await _searxng(settings, "test", None)
    except ToolError as error:
        return Finding("SearXNG does not answer searches", str(error))
    return Finding("SearXNG answers searches")


async def _searxng(settings: Settings, query: str, within: str | None) -> list[Hit]:
    # "!!g words" would redirect to another engine, which the owner did not choose.
    words = " ".join(word.lstrip("!") for word in query.split())
    fields = {"q": words, "format": "json", "time_range": within, "language": settings.region}
    url = f"{settings.searxng}?{urlencode({name: value for name, value in fields.items() if value})}"
    rule = AddressRule([host_and_port(*destination(url)), *settings.allow_hosts], "plugins.web.allow_hosts")
    try:
        fetched = await fetch(url, rule, seconds=settings.page_seconds, most_bytes=_LARGEST_REPLY)
        reply = json.loads(fetched.body)
        hits = [Hit(*(str(each.get(key) or "") for key in ("title", "url", "content"))) for each in reply["results"]]
        silent = [": ".join(map(str, engine)) for engine in reply.get("unresponsive_engines") or []]
    except ToolError as error:
        cure = _SEARXNG_CURES.get(error.status if isinstance(error, HttpError) else 0)
        raise ToolError(f"SearXNG at {error} {cure or 'Check it, and plugins.web.searxng in config.toml.'}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ToolError(f"{settings.searxng} gave no SearXNG results. Check plugins.web.searxng.") from None
    if silent and not hits:
        raise ToolError(f"SearXNG's engines did not answer ({shorten(', '.join(silent), 300)}). Try again later.")
    return hits


async def _ddgs(settings: Settings, query: str, within: str | None) -> list[Hit]:
    def ask() -> list[Hit]:
        with needing_extra("web"):
            from melian_web import engines

        rows = engines.search(settings, query, within, _MOST_RESULTS)
        return [Hit(*(str(row.get(key) or "") for key in ("title", "href", "body"))) for row in rows]

    try:
        return await asyncio.wait_for(asyncio.to_thread(ask), settings.page_seconds)
    except TimeoutError:
        raise ToolError(f"No answer came within {settings.page_seconds:g} s. Try again later.") from None
