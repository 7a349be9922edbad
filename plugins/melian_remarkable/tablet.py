"""The tablet's USB web interface, which renders a notebook as a PDF."""

import io
import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx

from melian.sdk import ToolError
from melian.sdk.network.client import TooLarge, open_client, stream_body
from melian_remarkable.notebooks import MOST_ENTRIES, Notebook

_LARGEST_LISTING, _LARGEST_PDF = 20_000_000, 500_000_000
_CURE = "Plug it in, wake it, and turn on Settings > Storage > USB web interface."


async def notebooks(url: str) -> list[Notebook]:
    base, found, folders, seen = url.rstrip("/"), [], [("", "/")], set[str]()
    async with await _client(url, read_seconds=10) as client:
        while folders:
            folder_id, folder = folders.pop()
            await _fetch(client, f"{base}/documents/{folder_id}", listing := io.BytesIO(), _LARGEST_LISTING)
            try:
                for entry in json.loads(listing.getvalue()):
                    key, name = quote(entry["ID"], safe=""), str(entry.get("VissibleName") or entry["VisibleName"])
                    if key in seen or "trash" in (key, entry.get("Parent")):
                        continue
                    seen.add(key)
                    if entry["Type"] == "CollectionType":
                        folders.append((key, f"{folder}{name}/"))
                    elif entry["Type"] == "DocumentType":
                        found.append(Notebook(folder, name, _modified(entry), url=f"{base}/download/{key}/pdf"))
            except (ValueError, TypeError, KeyError, RecursionError):
                raise ToolError(f"{base} does not answer as a reMarkable does. Check its address.") from None
            if len(seen) > MOST_ENTRIES:
                raise ToolError(f"The tablet lists over {MOST_ENTRIES:,} notebooks and folders.")
    return found


async def download(url: str, target: Path) -> None:
    async with await _client(url, read_seconds=None) as client:  # it says nothing until it has rendered every page
        with target.open("wb") as file:
            await _fetch(client, url, file, _LARGEST_PDF)


async def _client(url: str, read_seconds: float | None) -> httpx.AsyncClient:
    """No proxy can reach the end of a cable."""
    return await open_client(url, timeout=httpx.Timeout(3, read=read_seconds), trust_env=False)


async def _fetch(client: httpx.AsyncClient, url: str, into: BinaryIO, most: int) -> None:
    try:
        async with client.stream("GET", url) as response:
            if response.status_code != 200:
                raise ToolError(f"The tablet answered {response.status_code}. Unlock it, and try again.")
            async for block in stream_body(response, most):
                into.write(block)
    except TooLarge:
        raise ToolError(f"The tablet sent over {most // 1_000_000} MB. Export the pages that you need.") from None
    except (httpx.HTTPError, httpx.InvalidURL):
        raise ToolError(f"The tablet at {url.split('/')[2]} does not answer. {_CURE}") from None


def _modified(entry: dict[str, Any]) -> float:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(entry.get("ModifiedClient"))).timestamp()
    return 0
