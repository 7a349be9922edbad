"""How soon a text starts its turn, and what watching chat.db costs: `python -m benchmarks.imessage`.

A real daemon watches a generated chat.db that another process writes. Processor time is read from /proc, on Linux.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.figures import report
from benchmarks.measuring import idle_percent, resident_megabytes, timed
from benchmarks.scratch import scratch_daemon
from melian.sdk.testing import ScriptedModel
from tests.plugins.imessage.mac import Mac
from tests.support.harness import Spawned, eventually


def one_text(melian: Spawned, mac: Mac, model: ScriptedModel, text: str) -> tuple[float, float]:
    """Milliseconds from before the row is written until it is in the inbox, and until the model is asked."""
    asked = []
    model.say(lambda _: asked.append(time.time()) or "OK.")
    written = time.time()
    mac.owner_texts(text)
    eventually(lambda: asked)
    (turn,) = melian.sql("SELECT time FROM turns WHERE text = ?", text)
    return (turn["time"] - written) * 1000, (asked[0] - written) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--texts", type=int, default=18, help="past 20 a minute, replies are held back")
    parser.add_argument("--idle-seconds", type=float, default=60)
    options, pauses = parser.parse_args(), random.Random(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        scratch_daemon(model) as melian,
        Mac(Path(folder), melian) as mac,
    ):
        mac.write("fill", options.rows)
        melian.start().ask("hello")
        times = []
        for number in range(options.texts):
            time.sleep(pauses.random())
            times.append(one_text(melian, mac, model, f"how is the weather, take {number}?"))
            mac.next_reply()
        noticed, asked = zip(*times, strict=True)
        chart = f"From a new text among {options.rows:,}"
        report("To the inbox, median", statistics.median(noticed), "ms", chart=chart)
        report("To the model, median", statistics.median(asked), "ms", at_most=1000, chart=chart)
        report("To the model, slowest", max(asked), "ms", at_most=1000, chart=chart)
        report("Idle", idle_percent(melian.process.pid, options.idle_seconds), "% of a core", at_most=1)
        report("Resident", resident_megabytes(melian.process.pid), "MB")
        chart = "Reading the history"
        report("All chats", timed(lambda: melian.call("imessage_history")), "ms", chart=chart)
        report("One chat", timed(lambda: melian.call("imessage_history", who="+12025550007")), "ms", chart=chart)


if __name__ == "__main__":
    main()
