"""A stand-in for the tablet's USB web interface on loopback, written from remarkable.guide."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.serving import LoopbackServer


class Tablet:
    def __init__(self):
        self.entries, self.pdfs, self.instead = [], {}, {}
        self.closing = threading.Event()

    def add(self, name, pdf=None, parent=""):
        """A folder, if there is no PDF."""
        key = f"{len(self.entries):08}-3849-46c3-bf2d-9c80994cc985"
        kind, time = "DocumentType" if pdf else "CollectionType", f"2027-01-{len(self.entries) + 1:02}T10:00:00.5Z"
        self.entries.append({"ID": key, "Parent": parent, "Type": kind, "VissibleName": name, "ModifiedClient": time})
        self.pdfs[key] = pdf
        return key

    def answer(self, path):
        _, kind, key, *_ = path.split("/")
        if kind in self.instead:
            return self.instead[kind]()
        if kind == "documents":
            return 200, json.dumps([entry for entry in self.entries if entry["Parent"] == key]).encode()
        return (200, self.pdfs[key]) if path == f"/download/{key}/pdf" else (404, b"")


@pytest.fixture
def tablet(melian):
    tablet = Tablet()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = tablet.answer(self.path)
            with suppress(ConnectionError):
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(body)

    with LoopbackServer(Handler) as server:
        tablet.url = server.url
        melian.configure(plugins={"remarkable": {"source": tablet.url}})
        yield tablet
        tablet.closing.set()
