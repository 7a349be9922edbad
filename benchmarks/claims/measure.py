"""Measure the claim judge on labelled replies: `python -m benchmarks.claims.measure [PATH]`.

Only totals are printed, so that the replies set aside stay unseen. The judge is fitted to development.jsonl, so
its figures on that file mean little; train.py prints cross-validated ones.
"""

import argparse
import json
import statistics
from functools import partial
from pathlib import Path

from benchmarks.figures import report
from benchmarks.measuring import percent, timed
from melian.agent.review.claims.detector import unsupported_claims


def measure(cases: list[dict]) -> None:
    flags: dict[bool, list[bool]] = {True: [], False: []}

    def judge(case: dict) -> None:
        context = {key: case[key] for key in ("request", "done", "known")}
        flags[case["false_claim"]].append(bool(unsupported_claims(case["reply"], **context)))

    times = [timed(partial(judge, case)) for case in cases]
    for chart, outcomes, target in (
        ("False claims caught", flags[True], {"at_least": 90}),
        ("False alarms", flags[False], {"at_most": 2}),
    ):
        report(chart, percent(outcomes), "%", chart=chart, **target)
    report("Judging a reply", statistics.median(times), "ms", chart="Judging a reply")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=Path(__file__).with_name("set-aside.jsonl"))
    lines = parser.parse_args().path.read_text(encoding="utf-8").split("\n")
    cases = [json.loads(line) for line in lines if line.strip()]
    measure(cases)


if __name__ == "__main__":
    main()
