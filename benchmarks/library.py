"""Measures the library: `python -m benchmarks.library book`, or `... pages PATH/R-intro.pdf`. See docs/library.md."""

import argparse
import random
import re
import statistics
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.figures import report
from benchmarks.measuring import children_megabytes, percent, resident_megabytes, timed
from benchmarks.scratch import scratch_daemon
from melian.sdk.testing import ScriptedModel
from tests.plugins.library.files import write_pdf
from tests.support.harness import Spawned, eventually

DOCS = Path(__file__).parent.parent / "docs"  # the book is made of their words


def pages(path: Path, halves: list[str]) -> None:
    labelled = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    with ScriptedModel() as model, scratch_daemon(model) as daemon:
        daemon.start()
        eventually(lambda: daemon.sql("SELECT 1 FROM vector_model"))
        daemon.command("library", "add", path=str(path.absolute()))
        while daemon.sql("SELECT 1 FROM unembedded LIMIT 1"):
            time.sleep(1)
        found, refused = {}, {}
        for half in halves:
            found[half] = {asked: page in _pages_found(daemon, asked) for asked, page in labelled[half]["questions"]}
            refused[half] = {asked: not _pages_found(daemon, asked) for asked in labelled[half]["unanswerable"]}
    _report_halves("The right page is in the first five", found, at_least=90)
    _report_halves("No source where the book has none", refused)


def _report_halves(chart: str, halves: dict[str, dict[str, bool]], **target: float) -> None:
    every = {question: right for half in halves.values() for question, right in half.items()}
    report(f"{chart}: all {len(every)}", percent(every.values()), "%", chart=chart, **target)
    for name, half in halves.items():
        report(f"{chart}: {name.replace('_', '-')} half", percent(half.values()), "%", chart=chart)
    print("".join(f"  wrong: {question}\n" for question, right in every.items() if not right), end="")


def _pages_found(daemon: Spawned, question: str) -> list[int]:
    text = daemon.call("library_search", query=question)["result"]
    return [int(page) for page in re.findall(r"(?m)^\(.*, p\. (\d+)\)$", text)][:5]


def book(size: int) -> None:
    chance = random.Random(0)
    words = sorted(set(re.findall(r"[a-z]{3,}", "".join(map(Path.read_text, DOCS.glob("*.md"))))))
    text = [[" ".join(chance.choices(words, k=10)) + "." for _ in range(42)] for _ in range(size)]
    text[-1][20] = "The quokka keeps the last page."
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model, scratch_daemon(model) as daemon:
        path = write_pdf(Path(folder) / "book.pdf", text, "A Long Book")
        daemon.start()
        eventually(lambda: daemon.sql("SELECT 1 FROM vector_model"))
        _report_turns("before", [_turn(daemon) for _ in range(20)][5:])
        before, began, waits, sizes = _megabytes(daemon), time.monotonic(), [], []
        with ThreadPoolExecutor() as pool:
            adding = pool.submit(lambda: (daemon.command("library", "add", path=str(path)), time.monotonic()))
            while not adding.done():
                waits.append(_turn(daemon))
                sizes.append(_megabytes(daemon))
                time.sleep(0.1)
        assert _pages_found(daemon, "quokka")[:1] == [size]
        report(f"{size:,} pages are searchable after", adding.result()[1] - began, "s", at_most=60)
        _report_turns("while it is added", waits)
        _report_turns("while it is embedded", [_turn(daemon) for _ in range(20)])
        assert daemon.sql("SELECT 1 FROM unembedded LIMIT 1"), "the book was too short to measure that"
        own, children = map(max, zip(*sizes, _megabytes(daemon), strict=True))
        for name, megabytes in (("the daemon before", before[0]), ("the daemon at most", own), ("its child", children)):
            report(f"Resident: {name}", megabytes, "MB", chart="Resident")


def _turn(daemon: Spawned) -> float:
    def ask() -> None:
        assert daemon.ask(f"tell me something about the number {random.randrange(10**6)}").text

    return timed(ask)


def _report_turns(when: str, waits: list[float]) -> None:
    for chart, measure in (("Median turn", statistics.median), ("Longest turn", max)):
        report(f"{chart}: {when}", measure(waits), "ms", chart=chart)


def _megabytes(daemon: Spawned) -> tuple[float, float]:
    return resident_megabytes(daemon.process.pid), children_megabytes(daemon.process.pid)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("book").add_argument("--pages", type=int, default=1_000)
    questions = commands.add_parser("pages")
    questions.add_argument("path", type=Path)
    questions.add_argument("--tuning", action="store_true", help="leave the held-out half unseen")
    options = parser.parse_args()
    if options.command == "book":
        book(options.pages)
    else:
        pages(options.path, ["tuning"] if options.tuning else ["tuning", "held_out"])
