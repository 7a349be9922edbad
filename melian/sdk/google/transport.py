"""The HTTP under Google's client libraries.

Their own transport, httplib2, silently sends a request again when the connection drops, which would send a mail twice.
This one sends once, says whether a failed request may have arrived, and can be shared between threads.
"""

import re
import socket
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from weakref import WeakSet

import httplib2
import httpx

from melian.sdk.errors import GiveUp, Interrupted, RetryLater
from melian.sdk.network.client import NEVER_SENT, client_options, is_untrusted, retry_after

_RATE_LIMIT = re.compile(rb'"(rateLimitExceeded|userRateLimitExceeded|dailyLimitExceeded|quotaExceeded)"')
_RETRY_AFTER = re.compile(rb"Retry after (\d{4}-[\d-]+T[\d:.]+Z)")


class Transport:
    def __init__(self, *urls: str, timeout: float) -> None:
        self._client = httpx.Client(**client_options(*urls, timeout=timeout))
        self._sockets: WeakSet[socket.socket] = WeakSet()

    def request(
        self,
        uri: str,
        method: str = "GET",
        body: str | bytes | None = None,
        headers: dict[str, str] | None = None,
        most_bytes: int | None = None,
    ) -> tuple[httplib2.Response, bytes]:
        """As httplib2's method, but it raises for passing faults, and stops reading soon after `most_bytes`."""
        if self._client.is_closed:
            raise RetryLater("The connection to Google was closed. Try again.")
        content = bytearray()
        try:
            with self._client.stream(
                method, uri, content=body, headers=headers, extensions={"trace": self._note_socket}
            ) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if most_bytes and len(content) > most_bytes:
                        break
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise GiveUp("The account's api_base and token_uri must be addresses that start with https://.") from None
        except NEVER_SENT as error:
            if is_untrusted(error):
                raise GiveUp(
                    f"The certificate of {httpx.URL(uri).host} is not trusted. Check this machine's clock and proxy."
                ) from None
            raise RetryLater(f"I cannot reach {httpx.URL(uri).host}. Check the network.") from None
        except httpx.RequestError:
            raise Interrupted("The connection to Google failed before it answered. Try again later.") from None
        status = response.status_code
        if status == 429 or (status == 403 and _RATE_LIMIT.search(content)):
            raise RetryLater("Google is limiting requests. Try again later.", _pause(response.headers, content))
        if status >= 500:
            raise Interrupted(f"Google has a fault ({status}). Try again later.", _pause(response.headers, content))
        return httplib2.Response({"status": status}), bytes(content)

    def close(self) -> None:
        """Also frees any thread that is waiting for an answer, which closing a socket alone would not."""
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._client.close()

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.add(details["return_value"].get_extra_info("socket"))


def _pause(headers: httpx.Headers, content: bytearray) -> float | None:
    """Gmail often leaves Retry-After out, and names a time in its message instead."""
    if (seconds := retry_after(headers)) is None and (named := _RETRY_AFTER.search(content)):
        with suppress(ValueError):
            seconds = max((datetime.fromisoformat(named[1].decode()) - datetime.now(UTC)).total_seconds(), 0)
    return seconds
