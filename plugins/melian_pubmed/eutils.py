"""Requests to the E-utilities. They are POSTs, so that neither a query nor a key is ever part of a URL."""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from xml.etree import ElementTree

import httpx

from melian.sdk import Context, LoginNeeded, ToolError
from melian.sdk.network.client import TooLarge, open_client, read_body, retry_after
from melian.sdk.retrying import Backoff
from melian.sdk.secrets import read_secret
from melian_pubmed.settings import Settings

_SECONDS = 20
_PART = "NCBI"
_KEY_REFUSED = "PubMed refused the key. Correct or remove plugins.pubmed.api_key in config.toml."
_TRIES = 3
_FIRST_WAIT = timedelta(seconds=0.5)
_LONGEST_WAIT = 10
_LARGEST_REPLY = 20_000_000  # bytes
_RECORDS = ("PubmedArticleSet", "pmc-articleset")
_UNREADABLE = "PubMed's reply could not be read. Try again later."
_A_LITTLE_UNDER = 1.1  # requests that leave evenly do not arrive evenly


@dataclass
class State:
    asking_consent: asyncio.Lock = field(default_factory=asyncio.Lock)
    next_slot: float = 0.0
    """When NCBI's limit on the rate allows another request."""

    async def wait_for_slot(self, a_second: int) -> None:
        now = time.monotonic()
        start = max(now, self.next_slot)
        self.next_slot = start + _A_LITTLE_UNDER / a_second
        await asyncio.sleep(start - now)

    def back_off(self, seconds: float) -> None:
        self.next_slot = max(self.next_slot, time.monotonic() + seconds)


PubMedContext = Context[Settings, State]


async def search(ctx: PubMedContext, term: str, most: int, since_year: int | None) -> tuple[int, list[str]]:
    """How many papers match, and the ids of the most relevant."""
    dates = {"datetype": "pdat", "mindate": str(since_year), "maxdate": "3000"} if since_year else {}
    reply = await _post(
        ctx, "esearch", db="pubmed", term=term, retmode="json", sort="relevance", retmax=str(most), **dates
    )
    try:
        result = json.loads(reply, strict=False)["esearchresult"]
        if "ERROR" in result:
            raise ToolError("PubMed could not run that search. Try simpler terms, or try again later.")
        return int(result["count"]), [each for each in result["idlist"][:most] if each.isdecimal()]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ToolError(_UNREADABLE) from error


async def fetch(ctx: PubMedContext, database: str, ids: Sequence[str]) -> ElementTree.Element:
    reply = await _post(ctx, "efetch", db=database, id=",".join(ids), retmode="xml")
    try:
        if b"<!ENTITY" in reply:  # NCBI declares none, and they are how XML is made to swell
            raise ToolError(_UNREADABLE)
        root = await asyncio.to_thread(ElementTree.fromstring, reply)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ToolError(_UNREADABLE) from error
    if root.tag not in _RECORDS:  # an error, or a page that says that the service is down
        raise ToolError("PubMed answered with an error. Try again later.")
    return root


async def _post(ctx: PubMedContext, utility: str, **fields: str) -> bytes:
    settings, problem = ctx.settings, ""
    key = await asyncio.to_thread(read_secret, settings.api_key.get_secret_value()) if settings.api_key else None
    fields |= {"tool": "melian", "email": settings.email, "api_key": key or ""}
    form = {name: value for name, value in fields.items() if value}
    url = f"{settings.api_base.rstrip('/')}/{utility}.fcgi"
    async with await open_client(url, timeout=_SECONDS) as client:
        for tries in range(1, _TRIES + 1):
            await ctx.state.wait_for_slot(10 if key else 3)
            try:
                async with client.stream("POST", url, data=form) as response:
                    body = await read_body(response, _LARGEST_REPLY)
            except TooLarge:
                raise ToolError(f"PubMed's reply is over {_LARGEST_REPLY // 10**6} MB, so it was not read.") from None
            except httpx.HTTPError as error:
                raise ToolError(f"PubMed could not be reached ({type(error).__name__}). Try again later.") from None
            # Its refusals repeat the key, so they are never passed on.
            throttled = response.status_code == 429 or body.startswith(b'{"error":"API rate limit')
            if response.is_success and not throttled:
                ctx.faults.clear(_PART)
                return body
            if b"API key invalid" in body:
                ctx.faults.note(_PART, LoginNeeded(_KEY_REFUSED))
                raise ToolError(_KEY_REFUSED)
            problem = "is limiting requests" if throttled else f"answered {response.status_code}"
            asked = retry_after(response.headers)
            wait = Backoff(_FIRST_WAIT, failures=tries).wait.total_seconds() if asked is None else asked
            if not (throttled or response.is_server_error) or wait > _LONGEST_WAIT:
                break
            ctx.state.back_off(wait)
    raise ToolError(f"PubMed {problem}. Try again later.")
