"""Searches on the owner's SearXNG, or else through ddgs."""

import asyncio
import json
from dataclasses import dataclass
from urllib.parse import urlencode

from melian.sdk import ToolError, needing_extra
from melian.sdk.fetching import HttpError, fetch
from melian.sdk.network.addresses import AddressRule, destination, host_and_port
from melian.sdk.text import shorten
from melian_web.settings import Settings

MOST_RESULTS = 8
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


async def ask_searxng(settings: Settings, query: str, within: str | None) -> list[Hit]:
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


async def ask_ddgs(settings: Settings, query: str, within: str | None) -> list[Hit]:
    def ask() -> list[Hit]:
        with needing_extra("web"):
            from melian_web import engines

        rows = engines.search(settings, query, within, MOST_RESULTS)
        return [Hit(*(str(row.get(key) or "") for key in ("title", "href", "body"))) for row in rows]

    try:
        return await asyncio.wait_for(asyncio.to_thread(ask), settings.page_seconds)
    except TimeoutError:
        raise ToolError(f"No answer came within {settings.page_seconds:g} s. Try again later.") from None
