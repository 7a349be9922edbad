"""Sees each request before it leaves. Reading goes on; anything else is held for the owner, or blocked.

It listens to the whole browser. A page's own routing misses redirects, shared workers and parting beacons.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, Error

from melian.sdk.network.addresses import destination, is_listed
from melian_browser.held_requests import HeldRequest
from melian_browser.proxy import Proxy

_READING = ("GET", "HEAD", "OPTIONS")
_DOCUMENTS = {"urlPattern": "http*", "resourceType": "Document", "requestStage": "Response"}
_MOST_HELD = 10
_MOST_REMEMBERED = 50


class Traffic:
    def __init__(self, proxy: Proxy, post_hosts: Sequence[str], note: Callable[[str], None]) -> None:
        self.held: list[HeldRequest] = []
        self.acting = False
        """A click or a fill is under way."""
        self.touched = False
        """The present page has been clicked or typed on, so what it sends may be the model's doing."""
        self._proxy, self._post_hosts, self._note = proxy, post_hosts, note
        self._habits: deque[int] = deque(maxlen=_MOST_REMEMBERED)

    async def watch(self, browser: Browser) -> None:
        self._devtools = await browser.new_browser_cdp_session()
        self._devtools.on("Fetch.requestPaused", self._decide)
        await self._devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "http*"}, _DOCUMENTS]})

    async def release(self, requests: Sequence[HeldRequest]) -> int:
        """Send exactly these, and say how many were still waiting."""
        sent = 0
        for request in requests:
            self.held.remove(request)
            if await self._proceed(request.id, request.url):
                self._note(f"Sent {request.brief}.")
                sent += 1
        self._proxy.sending.set()
        return sent

    async def drop(self) -> None:
        while self.held:
            request = self.held.pop()
            await self._abort(request.id)
            self._note(f"Not sent: {request.brief}.")
        self._proxy.sending.set()

    def pause(self) -> None:
        """Nothing at all leaves while the owner is being asked."""
        self._proxy.sending.clear()

    async def _decide(self, paused: dict[str, Any]) -> None:
        if "responseStatusCode" in paused or "responseErrorReason" in paused:
            await self._receive(paused)
            return
        if paused["request"]["method"] in _READING:
            await self._proceed(paused["requestId"], paused["request"]["url"])
            return
        request = HeldRequest.of(paused)
        follows = paused["resourceType"] == "Document" or "redirectedRequestId" in paused
        caused = follows or (self.touched and hash(request) not in self._habits)
        if self.acting and caused and len(self.held) < _MOST_HELD:
            self.held.append(request)
        elif not self.touched and not follows and self._may_post(request.url):
            await self._proceed(request.id, request.url)
        else:
            if not self.touched:
                self._habits.append(hash(request))
            late = self.touched and caused and not self.acting
            why = "too late to ask; if a click caused it, click again with a longer wait" if late else "the page's own"
            self._note(f"Blocked {request.brief} ({why}).")
            await self._abort(request.id)

    async def _receive(self, paused: dict[str, Any]) -> None:
        """A PDF is made a download, since Chromium's viewer shows the model nothing."""
        headers, verdict = paused.get("responseHeaders", []), {"requestId": paused["requestId"]}
        named = {header["name"].lower(): header["value"] for header in headers}
        with suppress(Error):
            if not named.get("content-type", "").lower().startswith("application/pdf"):
                await self._devtools.send("Fetch.continueRequest", verdict)
                return
            name = named.get("content-disposition", "").partition(";")[2]
            headers = [header for header in headers if header["name"].lower() != "content-disposition"]
            headers.append({"name": "Content-Disposition", "value": f"attachment;{name}"})
            verdict |= {"responseCode": paused["responseStatusCode"], "responseHeaders": headers}
            await self._devtools.send("Fetch.continueResponse", verdict)

    def _may_post(self, url: str) -> bool:
        with suppress(ValueError):
            return is_listed(*destination(url), self._post_hosts)
        return False

    async def _proceed(self, request_id: str, url: str) -> bool:
        with suppress(ValueError):  # the proxy then refuses it
            self._proxy.expected.add(destination(url))
        with suppress(Error):  # the page has given it up
            await self._devtools.send("Fetch.continueRequest", {"requestId": request_id})
            return True
        return False

    async def _abort(self, request_id: str) -> None:
        with suppress(Error):  # "Aborted" leaves a form on its page, where any other reason shows an error page
            await self._devtools.send("Fetch.failRequest", {"requestId": request_id, "errorReason": "Aborted"})
