"""A client of a real daemon's HTTP API."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from melian.sdk.testing import Raw, delta
from tests.support.harness import PATIENCE, Reply

TOKEN = "a-token-for-tests"


class Api(httpx.Client):
    def __init__(self, melian, **settings):
        melian.configure(web={"port": 0, "token": TOKEN, **settings})
        self.url = melian.data("status")["web"]
        headers, limits = {"Authorization": f"Bearer {TOKEN}"}, httpx.Limits(max_connections=None)
        super().__init__(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, limits=limits)

    def data(self, path, **query):
        response = self.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def ask(self, text, **fields):
        return Reply(list(self.chunks(text, **fields)))

    def chunks(self, text, **fields):
        with self.stream("POST", "/chat/stream", json={"text": text, **fields}) as response:
            assert response.headers["content-type"].startswith("text/event-stream"), response.read()
            yield from events(response)

    def turns(self, conversation="main", **query):
        return self.data(f"/conversations/{conversation}", **query)["turns"]


def events(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: "))


def refusal(response):
    return response.status_code, response.json()["error"]["message"]


def held(first, rest):
    """A reply that stops half way, and the event that lets it go on."""
    release = threading.Event()
    return Raw([delta(content=first), release, delta(content=rest), delta("stop")]), release


def stream_at_once(chunks_of, model, conversations, words):
    """Each reply waits half way until all have begun. Returns, for each, what was sent and what arrived."""
    begun, release = threading.Barrier(conversations, lambda: release.set()), threading.Event()

    def said(number):
        return [f"c{number}w{word} " for word in range(words)]

    def reply(request):
        parts = [delta(content=word) for word in said(int(request["messages"][-1]["content"].split()[-1]))]
        return Raw([*parts[: words // 2], release, *parts[words // 2 :], delta("stop")])

    def converse(number):
        stream = chunks_of(f"count {number}", conversation=f"c{number}")
        chunks = [next(stream), next(stream)]
        begun.wait(PATIENCE)
        return said(number), Reply([*chunks, *stream])

    model.default = reply
    with ThreadPoolExecutor(conversations) as pool:
        return list(pool.map(converse, range(conversations)))
