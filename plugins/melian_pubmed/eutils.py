"""Requests to the E-utilities. They are POSTs, so that neither a query nor a key is ever part of a URL."""

import asyncio
import json
import ssl
from collections.abc import Sequence
from functools import cache
from xml.etree import ElementTree

import httpx

from melian.sdk import Context, LoginNeeded, ToolError
from melian.sdk.secrets import read_secret

_SECONDS = 20
_PART = "NCBI"
_KEY_REFUSED = "PubMed refused the key. Correct or remove plugins.pubmed.api_key in config.toml."
_TRIES = 3
_LONGEST_WAIT = 10
_LARGEST_REPLY = 20_000_000  # bytes
_RECORDS = ("PubmedArticleSet", "pmc-articleset")
_UNREADABLE = "PubMed's reply could not be read. Try again later."


async def search(ctx: Context, term: str, most: int, since_year: int | None) -> tuple[int, list[str]]:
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


async def fetch(ctx: Context, database: str, ids: Sequence[str]) -> ElementTree.Element:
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


async def _post(ctx: Context, utility: str, **fields: str) -> bytes:
    settings, problem = ctx.settings, ""
    key = settings.api_key and await asyncio.to_thread(read_secret, settings.api_key.get_secret_value())
    form = {
        name: value
        for name, value in {**fields, "tool": "melian", "email": settings.email, "api_key": key}.items()
        if value
    }
    url = f"{settings.api_base.rstrip('/')}/{utility}.fcgi"
    async with httpx.AsyncClient(verify=await asyncio.to_thread(_certificates), timeout=_SECONDS) as client:
        for attempt in range(_TRIES):
            await ctx.state.slot(10 if key else 3)
            try:
                async with client.stream("POST", url, data=form) as response:
                    body = await _whole(response)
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
            asked = response.headers.get("retry-after", "")
            wait = int(asked) if asked.isdecimal() and len(asked) < 9 else 0.5 * 2**attempt
            if not (throttled or response.is_server_error) or wait > _LONGEST_WAIT:
                break
            ctx.state.back_off(wait)
    raise ToolError(f"PubMed {problem}. Try again later.")


async def _whole(response: httpx.Response) -> bytes:
    body = bytearray()
    async for block in response.aiter_bytes():
        body += block
        if len(body) > _LARGEST_REPLY:
            raise ToolError(f"PubMed's reply is over {_LARGEST_REPLY // 1_000_000} MB, so it was not read.")
    return bytes(body)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
