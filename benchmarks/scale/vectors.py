"""The default embedder's vectors for a list of texts, kept between runs."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from melian.memory.embedding.onnx import MODEL, OnnxEncoder

_PART = 10_000


def embedded(texts: Sequence[str], cache: Path) -> np.ndarray:
    """Saved in parts, so that a run which is cut short loses little."""
    cache.mkdir(parents=True, exist_ok=True)
    encoder, parts = OnnxEncoder(), []
    for start in range(0, len(texts), _PART):
        part = texts[start : start + _PART]
        path = cache / f"{hashlib.sha256(repr((MODEL, list(part))).encode()).hexdigest()[:16]}.npy"
        if not path.exists():
            np.save(staged := path.with_suffix(".new.npy"), np.array([encoder.encode(text) for text in part], "<f2"))
            staged.replace(path)
        parts.append(np.load(path))
    return np.concatenate(parts)
