"""Memory at 100,000 and 1,000,000 messages: `python -m benchmarks.scale [SOURCE ...]`. It needs Linux and 2 GB of disk.

The messages are seeded chat, spun from the sentences of the sources (see corpus.py), with real vectors. They go in
through `melian memory import --trusted` with the embedder off, and then get their vectors from a cache, which the
first run takes some minutes to fill. The million is those messages ten times over, vectors and all, so it shows time
and memory but not accuracy. Searches and turns go over the socket of a real daemon that also holds 200 facts. "Exact"
is the same scoring with every message's full vector. Turns alternate between that daemon and one on a new home.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from benchmarks.figures import report
from benchmarks.measuring import processor_seconds
from benchmarks.scale.corpus import Corpus, sentences
from benchmarks.scale.stores import add_vectors, exact_first_ten, multiply
from benchmarks.scale.vectors import embedded
from benchmarks.scratch import scratch_daemon
from melian.sdk.testing import ScriptedModel
from tests.support.harness import MELIAN, Spawned, prompt_text

FACTS = 200
TURNS = 100
EMBEDDED_IMPORT = 1_000
TIMES = 10


def peak_megabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def imported(melian: Spawned, messages: Iterable[dict]) -> tuple[float, float]:
    """The seconds that the command took, and its peak in megabytes."""
    (file := melian.home.workspace / "chat.jsonl").write_text("\n".join(map(json.dumps, messages)))
    started, peak = time.perf_counter(), 0.0
    command = [MELIAN, "memory", "import", "--trusted", file]
    with subprocess.Popen(command, env=melian.environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(TypeError):  # it has just ended
                peak = peak_megabytes(process.pid)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit("The import failed.")
    return time.perf_counter() - started, peak


def searched(melian: Spawned, question: str) -> tuple[float, set[str]]:
    """The milliseconds that it took, and the ids found."""
    started = time.perf_counter()
    hits = melian.data("memory_search", query=question, limit=10)
    return (time.perf_counter() - started) * 1000, {hit["id"] for hit in hits}


def measure_import(melian: Spawned, model: ScriptedModel, messages: list[dict]) -> None:
    size = len(messages)
    with scratch_daemon(model) as small:
        small.configure(memory={"embedder": "none"})
        tenth, _ = imported(small.start(), messages[: size // TIMES])
    melian.start().data("memory_search", query="ready")  # the database now names its embedder
    melian.stop()
    melian.configure(memory={"embedder": "none"})
    seconds, peak = imported(melian.start(), messages)
    report(f"Import of {size:,} lines, without embedding", seconds, "s")
    report("Import time for ten times the lines", seconds / tenth, "times")
    report("Peak memory of the importing command", peak, "MB")
    report("Peak memory of the daemon while importing, without its embedder", peak_megabytes(melian.process.pid), "MB")
    melian.stop()
    melian.configure(memory={"embedder": "onnx"})


def measure_search(daemons: dict[int, Spawned], questions: list[str]) -> None:
    """Each question goes to both in turn, so that a busy spell of the machine slows both."""
    for size, melian in daemons.items():
        melian.start().data("memory_import", messages=[])  # waits for the embedder
        report(f"First search after a start, {size:,} messages", searched(melian, "the first")[0], "ms")
    used = {size: processor_seconds(melian.process.pid) for size, melian in daemons.items()}
    rounds = [[searched(melian, question)[0] for melian in daemons.values()] for question in questions]
    small, large = zip(*rounds, strict=True)
    for (size, melian), times, target in zip(daemons.items(), (small, large), ({"at_most": 50}, {}), strict=True):
        report(f"Median search, {size:,} messages", statistics.median(times), "ms", chart="Search", **target)
        report(f"95th percentile, {size:,} messages", statistics.quantiles(times, n=20)[-1], "ms", chart="Search")
        each = (processor_seconds(melian.process.pid) - used[size]) / len(questions)
        report(f"Mean processor time of a search, {size:,} messages", each * 1000, "ms")
    growth = statistics.median(large) / statistics.median(small)
    report("Search time for ten times the messages", growth, "times", at_most=10)


def measure_turns(melian: Spawned, model: ScriptedModel, remarks: list[str], size: int, **target: float) -> None:
    with scratch_daemon(model) as empty, empty.start().connect() as to_empty, melian.connect() as to_full:
        empty.data("memory_search", query="ready")
        on_empty, on_full, recalled = [], [], 0
        daemons = empty.process.pid, melian.process.pid
        used = [processor_seconds(pid) for pid in daemons]
        for remark in remarks:
            for client, times in ((to_empty, on_empty), (to_full, on_full)):
                started = time.perf_counter()
                client.send("ask", text=f"A friend wrote this to me: {remark}", conversation=str(size)).reply()
                times.append((time.perf_counter() - started) * 1000)
                time.sleep(0.02)  # for it to embed what was said, on a core that the other daemon would want
            recalled += "[Notes from memory" in prompt_text({"messages": model.requests[-1]["messages"][-1:]})
        by_empty, by_full = (processor_seconds(pid) - before for pid, before in zip(daemons, used, strict=True))
    report(f"Processor time added to a turn by {size:,} messages", (by_full - by_empty) / len(remarks) * 1000, "ms")
    report(f"Turns that recalled something, {size:,} messages", recalled / len(remarks))
    added = statistics.median(on_full) - statistics.median(on_empty)
    report(f"Added to a warm turn by {size:,} messages", added, "ms", **target)


def measure_embedding_import(melian: Spawned, model: ScriptedModel, messages: list[dict], size: int) -> None:
    again = [each | {"conversation": "again"} for each in messages[:EMBEDDED_IMPORT]]
    with scratch_daemon(model) as empty:
        for daemon, where in ((empty.start(), "a new home"), (melian, f"{size:,} messages")):
            daemon.data("memory_search", query="ready")
            report(f"Import with embedding, into {where}", len(again) / imported(daemon, again)[0], "lines a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="LoCoMo's JSON, CSV or text; by default, the manual")
    parser.add_argument("--messages", type=int, default=100_000, help="the larger store holds ten times as many")
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "melian-scale")
    given = parser.parse_args()
    corpus, size = Corpus(sentences(given.sources)), given.messages
    messages, questions = list(corpus.messages(size)), corpus.questions(given.questions)
    remarks = corpus.remarks(2 * given.questions + FACTS + TURNS)[2 * given.questions :]
    with ScriptedModel("Certainly.") as model, scratch_daemon(model) as melian, scratch_daemon(model) as large:
        for each in (melian, large):
            each.configure(user={"timezone": "UTC"})
        measure_import(melian, model, messages)
        add_vectors(melian.home.database, vectors := embedded([each["text"] for each in messages], given.cache))
        exact = exact_first_ten(melian.home.database, vectors, questions)
        melian.start()
        kept = [len(searched(melian, each)[1] & best) / len(best) for each, best in zip(questions, exact, strict=True)]
        report(f"Share of the exact first ten kept, {size:,} messages", statistics.mean(kept), at_least=0.95)

        for fact in remarks[:FACTS]:
            melian.call("archival_memory_insert", text=fact)
        melian.stop()
        shutil.copy(melian.home.database, large.home.database)
        multiply(large.home.database, size, TIMES)
        measure_search({size: melian, size * TIMES: large}, questions)
        measure_turns(melian, model, remarks[FACTS:], size, at_most=40)
        report(f"Peak memory of the daemon, {size:,} messages", peak_megabytes(melian.process.pid), "MB")
        measure_turns(large, model, remarks[FACTS:], size := size * TIMES)
        measure_embedding_import(large, model, messages, size)
        report(f"Peak memory of the daemon, {size:,} messages", peak_megabytes(large.process.pid), "MB", at_most=250)


if __name__ == "__main__":
    main()
