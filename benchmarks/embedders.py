"""The ONNX embedder beside the sentence-transformers one: `python -m benchmarks.embedders`. Needs that extra."""

import asyncio
import json
import time
from pathlib import Path

import numpy as np

from benchmarks.figures import report
from melian.memory.embedding.embedder import DEFAULT, Embedder

LIBRARY = "sentence-transformers/all-MiniLM-L6-v2"
REPLIES = Path(__file__).parent / "claims" / "development.jsonl"


async def embed(setting: str, texts: list[str]) -> np.ndarray:
    embedder = Embedder()
    if (loaded := await embedder.load(setting)) is None:
        raise SystemExit(embedder.problem)
    embedder.use(*loaded)
    started = time.perf_counter()
    vectors = np.array(await embedder.embed_all(texts))
    report(setting, (time.perf_counter() - started) / len(texts) * 1000, "ms", chart="Embedding a text")
    return vectors


async def main() -> None:
    texts = sorted({json.loads(line)["reply"] for line in REPLIES.read_text().splitlines()})[::2]
    cosines = (await embed(DEFAULT, texts) * await embed(LIBRARY, texts)).sum(axis=1)
    chart = f"Their cosine over {len(texts)} texts"
    report(f"{chart}: mean", cosines.mean(), chart=chart)
    report(f"{chart}: least", cosines.min(), chart=chart)


if __name__ == "__main__":
    asyncio.run(main())
