"""The HTTP client: httpx with Melian's defaults, and what every caller reads from an answer or a failure."""

import asyncio
import math
import os
import ssl
import sys
import zlib
from collections.abc import AsyncIterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from melian.sdk.network.addresses import is_own_network

CONNECT_SECONDS = 10
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
"""The failures after which a request cannot have arrived."""
_LONGEST_RETRY_AFTER = 86_400.0


class TooLarge(Exception):
    """An answer's body runs past its limit."""


async def open_client(url: str, **options: Any) -> httpx.AsyncClient:
    """A client for the service at `url`. `options` are httpx's own, and replace the defaults."""
    client = await asyncio.to_thread(lambda: httpx.AsyncClient(**client_options(url, **options)))
    client.headers["Accept-Encoding"] = "gzip"  # which `stream_body` can unpack within a limit
    return client


def client_options(*urls: str, **options: Any) -> dict[str, Any]:
    """httpx's arguments for a client that goes to `urls`. This may block, so async code uses `open_client`."""
    plain = all(url.startswith("http://") for url in urls)
    return {
        # Loading the certificates costs time and memory that plain HTTP has no use for.
        "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else certificates(),
        "trust_env": not all(map(is_own_network, urls)),  # no proxy stands between Melian and its own network
        "timeout": httpx.Timeout(None, connect=CONNECT_SECONDS),
        # Servers commonly close an idle connection after 5 seconds.
        "limits": httpx.Limits(keepalive_expiry=4),
        **options,
    }


@cache
def certificates() -> ssl.SSLContext:
    """For HTTP: those of SSL_CERT_FILE or SSL_CERT_DIR, or else the system's. The first call blocks."""
    return httpx.create_ssl_context() if _certificates_are_named() else system_certificates()


def system_certificates() -> ssl.SSLContext:
    """A new context that trusts what the system does, and certifi's roots, since a Python may come with none."""
    import certifi

    if _certificates_are_named():
        return ssl.create_default_context()
    if sys.platform == "darwin":  # where the roots are in the keychain, which OpenSSL does not read
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _certificates_are_named() -> bool:
    return bool(os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"))


def is_untrusted(error: BaseException | None) -> bool:
    """Whether a request failed for the server's certificate."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that Retry-After asks for, as a number or a date, up to a day."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError, OverflowError):
            return None
    return min(max(seconds, 0.0), _LONGEST_RETRY_AFTER) if math.isfinite(seconds) else None


async def read_body(response: httpx.Response, most_bytes: int) -> bytes:
    """The whole of `stream_body`."""
    return b"".join([block async for block in stream_body(response, most_bytes)])


async def stream_body(response: httpx.Response, most_bytes: int) -> AsyncIterator[bytes]:
    """The first `most_bytes` of a body, unpacked, and then `TooLarge` if there is more.

    httpx would unpack each block whole, however large that makes it.
    """
    packing = response.headers.get("Content-Encoding", "").strip().lower()
    if packing in ("br", "zstd"):
        raise httpx.DecodingError(f"its answer is packed as {packing}, which was not asked for")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32) if packing in ("gzip", "x-gzip", "deflate") else None
    room = most_bytes
    async for raw in response.aiter_raw():
        try:
            block = unpacker.decompress(raw, room + 1) if unpacker else raw
        except zlib.error as error:
            raise httpx.DecodingError(str(error)) from error
        yield block[:room]
        room -= len(block)
        if room < 0:
            raise TooLarge
        if unpacker and unpacker.unused_data:  # what follows the packed body counts for nothing, and may never end
            return
