"""How well a disagreement between the literal and the felt reading finds sarcasm.

python -m benchmarks.sarcasm CSV, with the columns `tweet` and `sarcastic`, as in iSarcasmEval's training file
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from benchmarks.figures import report
from benchmarks.measuring import percent
from melian.memory.embedding.onnx import OnnxEncoder
from melian_knowledge import meaning, sentiment


def _report(name: str, said: list[bool], truth: list[bool]) -> None:
    pairs = list(zip(said, truth, strict=True))
    outcomes = {
        "Precision": [real for guess, real in pairs if guess],
        "Recall": [guess for guess, real in pairs if real],
        "Accuracy": [guess == real for guess, real in pairs],
    }
    for chart, each in outcomes.items():
        if each:
            report(f"{chart}: {name}", percent(each), "%", chart=chart)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    with parser.parse_args().csv.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["tweet"].strip()]
    encode = OnnxEncoder().encode
    landmarks = meaning.Landmarks(
        **{
            table: {name: np.array([*map(encode, phrases)]) for name, phrases in groups.items()}
            for table, groups in meaning.examples().items()
        }
    )
    flagged = []
    for row in rows:
        said = sentiment.literal(row["tweet"])
        both = sentiment.readings(said, *sentiment.felt(landmarks.feelings(encode(row["tweet"]))), "both")
        flagged.append("felt" in both)
    truth = [row["sarcastic"].strip() == "1" for row in rows]
    report("Texts", len(rows))
    report("Sarcastic, by their authors' word", sum(truth))
    _report("Melian", flagged, truth)
    _report('always "no"', [False] * len(rows), truth)
    _report('always "yes"', [True] * len(rows), truth)


if __name__ == "__main__":
    main()
