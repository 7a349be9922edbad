"""Evidence recall in the first ten on LoCoMo: `python -m benchmarks.recall LOCOMO.json [EMBEDDER]`.

Each conversation goes through `melian memory import` and `melian memory search`, in a home of its own.
"""

import json
import re
import statistics
import sys
from pathlib import Path

from benchmarks.figures import report
from benchmarks.scratch import scratch_daemon
from melian.sdk.testing import ScriptedModel


def messages(sample: dict) -> list[dict]:
    talk = sample["conversation"]
    return [
        {
            "id": turn["dia_id"],
            "conversation": sample["sample_id"],
            "speaker": turn["speaker"],
            "time": talk[f"{session}_date_time"],
            "text": turn["text"] + (f" [photo: {turn['blip_caption']}]" if "blip_caption" in turn else ""),
        }
        for session in talk
        if re.fullmatch(r"session_\d+", session)
        for turn in talk[session]
    ]


def questions(sample: dict, ids: set[str]) -> list[tuple[str, set[str]]]:
    asked = []
    for each in sample["qa"]:
        evidence = {f"D{int(a)}:{int(b)}" for a, b in re.findall(r"D:?(\d+):(\d+)", " ".join(each["evidence"]))} & ids
        if each["category"] <= 4 and evidence:
            asked.append((" ".join(each["question"].split()), evidence))
    return asked


def recalls(sample: dict, embedder: str) -> list[float]:
    with ScriptedModel() as model, scratch_daemon(model) as melian:
        melian.configure(memory={"embedder": embedder})
        rows = messages(sample)
        (file := melian.home.workspace / "talk.jsonl").write_text("\n".join(map(json.dumps, rows)))
        melian.json("memory", "import", file)
        asked = questions(sample, {row["id"] for row in rows})
        lines = melian.cli("memory", "search", "--json", input="\n".join(text for text, _ in asked)).stdout.splitlines()
    found = [{hit["id"] for hit in json.loads(line)} for line in lines]
    return [len(hits & evidence) / len(evidence) for hits, (_, evidence) in zip(found, asked, strict=True)]


def main(path: str, embedder: str = "onnx") -> None:
    by_talk = {sample["sample_id"]: recalls(sample, embedder) for sample in json.loads(Path(path).read_text())}
    for name, shares in by_talk.items():
        report(f"Evidence recall, {name}", statistics.mean(shares), chart="LoCoMo evidence recall in the first ten")
    shares = [share for each in by_talk.values() for share in each]
    report(f"LoCoMo evidence recall in the first ten, {len(shares)} questions", statistics.mean(shares), at_least=0.83)


if __name__ == "__main__":
    main(*sys.argv[1:])
