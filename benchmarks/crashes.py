"""What survives kills, a full disk, clock jumps and failing servers: `python -m benchmarks.crashes --help`.

An owner keeps errands going by socket, mail, iMessage and Telegram, and answers the questions that they raise, while
the real daemon is struck just after some sign of work. When all is quiet again, what the owner heard and what the
servers received are held against what was asked. The seed fixes the choices of errands and faults, though not how
they interleave. tests/system/abuse holds the parts. It needs Linux, and `unshare` for the disk.
"""

import argparse
from collections import Counter

from benchmarks.figures import report
from melian.config.home import embedder_folder
from melian.memory.embedding import onnx
from tests.system.abuse import trial
from tests.system.abuse.ledger import BREACHES

FULL_SIZE = {"kills": 500, "disk": 100, "clock": 100, "servers": 100}
CHARTED = ("faults", "messages", "messages ended by an error")
LONGEST_HANG = 90  # seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crashes", description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=FULL_SIZE, default=list(FULL_SIZE))
    parser.add_argument("--count", type=int, help=f"faults of each kind; by default {FULL_SIZE}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=2, help="homes that are tried side by side, 50 faults in each")
    options = parser.parse_args()
    if not embedder_folder().is_dir():
        onnx.fetch()
    for kind in options.kinds:
        count, title = options.count or FULL_SIZE[kind], kind.title()
        ledger = trial.run(kind, count, options.seed, longest_hang=LONGEST_HANG, at_once=options.at_once)
        breaches = Counter(breach for breach, _ in ledger.breaches)
        for breach in BREACHES:
            report(f"{title}: {breach}", breaches[breach], at_most=0)
        report(f"{title}: breaches", breaches.total(), chart=title)
        for name, number in sorted(ledger.counts.items()):
            if name in CHARTED or name.startswith('"outcome unknown"'):
                report(f"{title}: {name}", number, chart=title)
            elif kind == "kills" and "kills in" in name:
                report(name.capitalize(), number, chart="What was under way at a kill")
            else:
                report(f"{title}: {name}", number)


if __name__ == "__main__":
    main()
