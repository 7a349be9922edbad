"""The web server's memory, 50 streams at once, and opening a long conversation: `python -m benchmarks.web`.

A real daemon talks to a model on loopback that answers at once. The page is opened in Chromium. The routes that
are used include a file of 40 MB, up and down.
"""

import argparse
import json
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.figures import report
from benchmarks.measuring import resident_megabytes, timed
from benchmarks.scratch import scratch_daemon
from benchmarks.small_talk import MESSAGES, REPLY, message
from melian.sdk.testing import ScriptedModel
from tests.core.web.api.api import Api, stream_at_once
from tests.core.web.page.conftest import launch
from tests.support.harness import Spawned

SHORT = 100  # messages
WORDS = 200  # in a stream
ADDED = "Memory added"
SCREENS = ("chat/main", "view/tasks", "view/jobs", "view/spirit", "memory", "activity", "usage", "plugins")


def fill(melian: Spawned, conversation: str, messages: int) -> None:
    """Rows as real turns leave them, since running 5,000 would take minutes."""
    answer = json.dumps([{"type": "text", "content": REPLY}, {"type": "done"}])
    with closing(sqlite3.connect(melian.home.database)) as db, db:
        db.execute("INSERT INTO conversations (id) VALUES (?)", (conversation,))
        for number in range(messages // 2):
            turn = db.execute(
                """INSERT INTO turns (key, conversation, channel, reply_to, origin, text, sent, time, state, answer)
                   VALUES (?1, ?2, 'terminal', ?2, 'owner', ?3, ?4, ?4, 'done', ?5)""",
                (f"{conversation}:{number}", conversation, f"{message(number)} in {conversation}", time.time(), answer),
            ).lastrowid
            db.execute(
                """INSERT INTO messages (turn, role, content, author, marked, time)
                   VALUES (?, 'assistant', ?, 'model', 0, ?)""",
                (turn, REPLY, time.time()),
            )


def warm(melian: Spawned) -> float:
    melian.start()
    for text in MESSAGES * 3:
        melian.ask(text)
    return at_rest(melian)


def at_rest(melian: Spawned) -> float:
    melian.data("memory_search", query="walk")  # waits for the index
    time.sleep(3)  # after which it gives memory back
    return resident_megabytes(melian.process.pid)


def streams_without_the_server(streams: int) -> None:
    """Turns take memory by themselves, whichever way they come in."""
    with ScriptedModel(REPLY) as model, scratch_daemon(model) as melian:

        def chunks(text: str, conversation: str) -> Iterator[dict]:
            with melian.connect() as client:
                client.send("ask", text=text, conversation=conversation)
                while (chunk := json.loads(client.lines.readline()))["type"] != "done":
                    yield chunk

        before = warm(melian)
        stream_at_once(chunks, model, streams, WORDS)
        report("By the same streams with no server", at_rest(melian) - before, "MB", chart=ADDED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=50)
    parser.add_argument("--messages", type=int, default=10_000, help="in the long conversation")
    parser.add_argument("--openings", type=int, default=30)
    options = parser.parse_args()
    streams, sizes = options.streams, (SHORT, options.messages)
    with ScriptedModel(REPLY) as model, scratch_daemon(model) as melian, sync_playwright() as playwright:
        off = warm(melian)
        report("Resident with the server off", off, "MB")

        def added() -> float:
            return resident_megabytes(melian.process.pid) - off

        api, page = Api(melian), launch(playwright).new_page()
        report("By turning it on", added(), "MB", at_most=15, chart=ADDED)
        page.goto(melian.data("web")["link"])
        for screen in SCREENS:
            page.wait_for_selector(".turn, .body > *")
            page.goto(f"{api.url}/#/{screen}")
        upload = api.post("/files?name=big.txt", content=b"x" * 40_000_000).json()
        for path in (f"/files/{upload['path']}", "/metrics"):
            api.get(path).raise_for_status()
        api.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": "hi"}]}).raise_for_status()
        report("After every screen and route", added(), "MB", at_most=15, chart=ADDED)

        page.goto("about:blank")
        results = []
        milliseconds = timed(lambda: results.extend(stream_at_once(api.chunks, model, streams, WORDS)))
        whole = sum(reply.text == "".join(sent) for sent, reply in results)
        report("Streams whole and in order", whole, at_least=streams)
        report(f"{streams} streams of {WORDS} chunks at once", milliseconds / 1000, "s")
        report(f"After {streams} streams, turns included", at_rest(melian) - off, "MB", chart=ADDED)
        streams_without_the_server(streams)

        def open_in_page(name: str) -> None:
            page.evaluate(
                """async (name) => {
                    location.hash = `#/chat/${name}`;
                    const shown = () => document.querySelector(".said")?.textContent.endsWith(`in ${name}`);
                    while (!shown()) await new Promise(requestAnimationFrame);
                }""",
                name,
            )

        for size in sizes:
            fill(melian, f"of-{size}", size)
        page.goto(f"{api.url}/#/usage")
        page.wait_for_selector(".tile")
        for where, work in (("the API", api.turns), ("the page", open_in_page)):
            rounds = [[timed(partial(work, f"of-{size}")) for size in sizes] for _ in range(options.openings)]
            chart = f"Opening in {where}"
            for size, times in zip(sizes, zip(*rounds, strict=True), strict=True):
                report(f"{chart}: {size:,} messages", statistics.median(times), "ms", chart=chart)


if __name__ == "__main__":
    main()
