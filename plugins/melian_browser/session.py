"""One conversation's browser, from its start until it is closed, left idle or crashes."""

import asyncio
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta

from playwright.async_api import Browser, Dialog, Download, Error, Page, Request, Response

from melian.sdk import Address, Context
from melian.sdk.network.addresses import is_private_host
from melian.sdk.text import shorten
from melian_browser import chromium
from melian_browser.held_requests import HeldRequest, masked
from melian_browser.outline import Line
from melian_browser.proxy import Proxy
from melian_browser.settings import Settings
from melian_browser.traffic import Traffic

_MOST_TABS = 5
_MOST_NOTES = 8
_MOST_ALIKE = 3
_MOST_DOWNLOADS = 5
_PAGE_BYTES = 20_000_000  # for the page around a download
# WebRTC could carry messages that no request shows.
_NO_WEBRTC = "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection"
# These have no role, and an element with no role gets a ref only if it has a pointer.
_POINTERS = """document.adoptedStyleSheets = [new CSSStyleSheet()]
document.adoptedStyleSheets[0].replaceSync(
    'summary, [onclick]:not(body), [contenteditable]:not([contenteditable=false]) {cursor: pointer !important}')"""


@dataclass(frozen=True)
class Element:
    tab: Page
    selector: str
    label: str
    site: str
    """Of the frame that holds it. Known beforehand, since a page with a held form answers no questions."""


class Session:
    def __init__(self, ctx: "BrowserContext") -> None:
        self.settings = ctx.settings
        self.lock = asyncio.Lock()
        self.tabs: list[Page] = []
        self.elements: dict[str, Element] = {}
        self.pages: list[list[Line]] = []
        """The last snapshot."""
        self.secrets: set[str] = set()
        self.written: list[str] = []
        """What the model has opened and typed."""
        self.signed_in = False
        """It may be: something has been typed, or a private link opened."""
        self.asked: tuple[str, list[HeldRequest]] = ("", [])
        self.answer: str | None = None
        """For the next dialog."""
        self.loading: dict[Request, bool] = {}
        """This call's open requests, and whether each is for a whole tab."""
        self.failure = ""
        self.downloads: list[Download] | None = None
        """None while none is wanted."""
        self.used = ctx.host.clock.now()
        self._clock = ctx.host.clock
        self._notes: dict[str, None] = {}
        self.proxy = Proxy(self.settings.address_rule, int(self.settings.download_mb * 1e6) + _PAGE_BYTES, self.note)
        self.traffic = Traffic(self.proxy, self.settings.post_hosts, self.note)
        self.over = False
        self._wake, self._ready = asyncio.Event(), asyncio.Event()
        self._life = asyncio.create_task(self._live())
        self._life.add_done_callback(self._ended)

    @property
    def tab(self) -> Page:
        return self.tabs[-1]

    @property
    def is_public(self) -> bool:
        """Whether it shows only what anyone could see."""
        hosts = self.settings.allow_hosts, self.settings.public_hosts
        return not self.signed_in and not any(is_private_host(*each, *hosts) for each in self.proxy.expected)

    def note(self, text: str) -> None:
        """Something for the model to hear with the next result. What was sent is never crowded out."""
        alike = sum(note.split()[:2] == text.split()[:2] for note in self._notes)
        if (len(self._notes) < _MOST_NOTES and alike < _MOST_ALIKE) or text.startswith(("Sent ", "Saved ")):
            self._notes[shorten(masked(text, self.secrets), 250)] = None

    @property
    def sent(self) -> list[str]:
        return [note for note in self._notes if note.startswith("Sent ")]

    def take_notes(self) -> list[str]:
        notes, self._notes = list(self._notes), {}
        return notes

    async def started(self) -> None:
        await self._ready.wait()
        if self._life.done():
            self._life.result()

    async def is_alive(self) -> bool:
        """A driver that dies says nothing, so it has to be asked."""
        if self._ready.is_set() and not self.over:
            try:
                await asyncio.wait_for(self.context.cookies("http://localhost"), self.settings.page_seconds)
            except Exception:  # a lost driver raises a bare one
                self.end()
        return not self.over

    def end(self) -> None:
        self.over = True
        self._wake.set()

    async def close(self) -> None:
        self.end()
        await asyncio.wait([self._life])

    def _ended(self, _: object) -> None:
        self.over = True
        self._ready.set()

    async def _live(self) -> None:
        """A task of its own, so that a call that is cancelled cannot leave a browser half started or half stopped."""
        port = await self.proxy.start()
        with closing(self.proxy):
            async with chromium.running(self.settings, port) as browser:
                with closing(self.proxy):  # first, so that nothing leaves while the browser stops
                    await self._prepare(browser)
                    self._ready.set()
                    idle = timedelta(minutes=self.settings.idle_minutes)
                    while not self.over:
                        await self._clock.sleep_until(self.used + idle, self._wake)
                        if self.lock.locked():
                            self.used = self._clock.now()
                        self.over |= self._clock.now() >= self.used + idle

    async def _prepare(self, browser: Browser) -> None:
        browser.on("disconnected", lambda _: self.end())
        await self.traffic.watch(browser)
        context = await browser.new_context(service_workers="block", viewport={"width": 1280, "height": 900})
        context.set_default_timeout(self.settings.page_seconds * 1_000)
        await context.add_init_script(f"{_NO_WEBRTC}\n{_POINTERS}")
        context.on("page", self._on_tab)
        context.on("dialog", self._on_dialog)
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", self._on_finished)
        context.on("requestfailed", self._on_finished)
        self.context = context

    async def _on_tab(self, tab: Page) -> None:
        if self.tabs and (not self.traffic.acting or len(self.tabs) >= _MOST_TABS):
            self.note("Closed a pop-up that the page opened by itself.")
            with suppress(Error):
                await tab.close()
            return
        if self.tabs:
            self.note("A new tab opened. browser_close(tab=true) goes back to the last.")
        self.tabs.append(tab)
        tab.on("close", lambda _: self.tabs.remove(tab))
        tab.on("crash", lambda _: self.end())
        tab.on("download", self._on_download)

    async def _on_dialog(self, dialog: Dialog) -> None:
        answer, asks = self.answer, dialog.type in ("confirm", "prompt")
        if asks:
            self.answer = None
        declines = answer is None or (dialog.type == "confirm" and answer.strip().lower() not in ("yes", "ok", "true"))
        outcome = " It was cancelled; to accept, click with an answer." if declines else " Accepted."
        if dialog.type != "beforeunload":
            self.note(f"A dialog said “{shorten(dialog.message, 150)}”.{outcome if asks else ''}")
        with suppress(Error):
            await (dialog.dismiss() if asks and declines else dialog.accept(answer))

    async def _on_download(self, download: Download) -> None:
        if self.downloads is not None and len(self.downloads) < _MOST_DOWNLOADS:
            self.downloads.append(download)
            return
        self.note("Cancelled a download that the page started by itself.")
        with suppress(Error):
            await download.cancel()
            await download.delete()

    def _on_request(self, request: Request) -> None:
        whole_tab = request.is_navigation_request()
        with suppress(Error):  # a pop-up's first request has no frame yet
            whole_tab = whole_tab and request.frame.parent_frame is None
        if whole_tab and self.lock.locked() and request.method == "GET":
            self.traffic.touched = False
        if self.lock.locked() and request.resource_type in ("document", "script", "xhr", "fetch"):
            self.loading[request] = whole_tab

    def _on_response(self, response: Response) -> None:
        if self.loading.get(response.request):
            self.traffic.touched = False
            if response.status >= 400:
                self.note(f"The site answered {response.status} {response.status_text}".strip() + ".")

    def _on_finished(self, request: Request) -> None:
        if self.loading.pop(request, False) and request.failure not in (None, "net::ERR_ABORTED"):
            self.failure = str(request.failure)


BrowserContext = Context[Settings, dict[Address, Session]]
