"""How soon a note is searchable, and how often its kind is right.

python -m benchmarks.capture [--notes FILE] [--already 2000]
"""

import argparse
import random
import statistics
import tempfile
import time
import tomllib
from pathlib import Path

from benchmarks.figures import report
from benchmarks.measuring import percent, percentile_95
from benchmarks.scratch import scratch_daemon
from melian.sdk.testing import ScriptedModel
from tests.support.harness import Spawned, eventually


def _fill(daemon: Spawned, texts: list[str], number: int) -> None:
    words, chance = " ".join(texts).split(), random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        for each in range(number):
            Path(folder, f"{each}.md").write_text(" ".join(chance.choices(words, k=60)), encoding="utf-8")
        for start in range(0, number, 50):
            daemon.command("knowledge", "import", folder=folder, start=start, most=50)


def _capture(daemon: Spawned, text: str) -> tuple[dict, float]:
    """Until both tracks are done, the file is written and a search has returned the note."""
    began = time.perf_counter()
    note = daemon.command("knowledge", "save", text=text)
    eventually(lambda: note["id"] in [hit["id"] for hit in daemon.command("knowledge", "search", query=text)])
    return note, (time.perf_counter() - began) * 1_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--already", type=int, default=0, help="jumbled notes to import first, for the timing alone")
    options = parser.parse_args()
    by_kind = tomllib.loads(options.notes.read_text(encoding="utf-8"))
    labelled = [(text, kind) for kind, texts in by_kind.items() for text in texts]
    random.Random(0).shuffle(labelled)
    with ScriptedModel() as model, scratch_daemon(model) as daemon:
        daemon.configure(plugins={"knowledge": {"refine": False}})
        daemon.start()
        eventually(lambda: daemon.data("status")["embedder"]["model"], "the embedder")
        _fill(daemon, [text for text, _ in labelled], options.already)
        results = [(*_capture(daemon, text), kind) for text, kind in labelled]
    wrong = [(note, kind) for note, _, kind in results if note["kind"] != kind]
    for note, kind in wrong:
        print(f"{kind} taken for {note['kind']} ({note['record']['confidence']['kind']}): {note['text'][:70]!r}")
    report("The kind is right", percent(note["kind"] == kind for note, _, kind in results), "%", at_least=90)
    times, chart = [taken for _, taken, _ in results], "From saving to searchable"
    report("Searchable within 500 ms", percent(taken <= 500 for taken in times), "%", at_least=95)
    report(f"{chart}: median", statistics.median(times), "ms", chart=chart)
    report(f"{chart}: 95th percentile", percentile_95(times), "ms", chart=chart)
    report("Slowest profile", max(note["record"]["ms"]["profile"] for note, _, _ in results), "ms")


if __name__ == "__main__":
    main()
