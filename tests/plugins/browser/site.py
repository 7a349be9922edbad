"""A small web site on loopback that records what reaches it.

with Site({"/": "<form method=post action=/buy><button>Buy</button></form>"}) as shop:
    melian.configure(plugins={"browser": {"allow_hosts": [shop.host]}})
    page = melian.call("browser_open", url=shop.url("/"))["result"]
    melian.call("browser_click", ref=ref(page, "Buy"))
    assert shop.changes == [("POST", "/buy", "")]
"""

import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from melian.sdk.testing import Call
from tests.support.serving import LoopbackServer


@dataclass(frozen=True)
class Answer:
    """A body that is neither text nor bytes is sent a block at a time, for as long as it lasts."""

    body: str | bytes | Iterable[bytes] = ""
    status: int = 200
    kind: str = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Visit:
    method: str
    path: str
    """With its query."""
    body: str
    headers: dict


def redirect(to, status=302):
    return Answer(status=status, headers={"Location": to})


class Site:
    """`pages` maps a path to HTML, an `Answer`, or a function of the `Visit` that returns one. It may be changed."""

    def __init__(self, pages=None, tls=None):
        self.pages = dict(pages or {})
        self.visits = []
        self.connections = 0
        self.closing = threading.Event()
        self._server = LoopbackServer(_handler(self))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.host = self._server.host
        self._scheme = "https" if tls else "http"

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.__exit__()

    def url(self, path="/"):
        return f"{self._scheme}://{self.host}{path}"

    def page(self, content):
        """Serve this at a new path, and return its URL."""
        path = f"/page{len(self.pages)}"
        self.pages[path] = content
        return self.url(path)

    def stalling(self, start=b""):
        """An answer that begins and never ends."""

        def blocks():
            yield start
            self.closing.wait()

        return Answer(blocks())

    @property
    def paths(self):
        return [visit.path for visit in self.visits if visit.path != "/favicon.ico"]

    @property
    def changes(self):
        """Every request that was more than reading, as (method, path, body). A WebSocket's opening counts."""
        return [
            (visit.method, visit.path, visit.body)
            for visit in self.visits
            if visit.method not in ("GET", "HEAD", "OPTIONS") or "upgrade" in visit.headers
        ]

    def answer(self, visit):
        self.visits.append(visit)
        fallback = Answer("Not found", 404) if visit.method == "GET" else "<h1>Received</h1>"
        page = self.pages.get(visit.path.partition("?")[0], fallback)
        page = page(visit) if callable(page) else page
        return Answer(page) if isinstance(page, str) else page


def ref(snapshot, name):
    """The ref of the control with this name."""
    found = re.search(rf'"{re.escape(name)}" \[ref=(\w+)\]', snapshot)
    assert found, f"no {name} in {snapshot}"
    return found[1]


def on(name, tool="browser_click", **args):
    """For `ScriptedModel.say`: calls `tool` on the control with this name, in the last snapshot that showed one."""

    def reply(request):
        results = [message["content"] for message in reversed(request["messages"]) if message["role"] == "tool"]
        return Call(tool, {"ref": ref("\n".join(results), name), **args})

    return reply


def _handler(site):
    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            site.connections += 1
            with suppress(OSError):
                super().handle()

        def log_message(self, *_):
            pass

        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
            headers = {name.lower(): value for name, value in self.headers.items()}
            answer = site.answer(Visit(self.command, self.path, body, headers))
            content = answer.body.encode() if isinstance(answer.body, str) else answer.body
            length = {"Content-Length": len(content)} if isinstance(content, bytes) else {}
            self.send_response(answer.status)
            for name, value in {"Content-Type": answer.kind, **length, **answer.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for block in [content] if length else content:
                self.wfile.write(block)

        do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    return Handler
