"""The embedder for fifty languages: paraphrase-multilingual-MiniLM-L12-v2, run by numpy from its published weights.

It is a small BERT, so this needs no PyTorch and no conversion. The weights are mapped, and of its 250,000 words only
those that are used are ever read.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from melian.config.home import model_cache
from melian.memory.embedding import vocabulary
from melian.sdk.text import well_formed

Floats: TypeAlias = NDArray[np.float32]

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LONGEST_TOKENS = 128  # what the model was trained on
_LAYERS, _HEADS = 12, 12
_AT_ONCE = 16
# Its cosines run about an eighth above the default model's, to which every threshold is set. Vectors this much shorter
# than a unit bring them level.
_LENGTH = 0.88**0.5


def folder() -> Path:
    return model_cache() / MODEL.partition("/")[2]


def fetch() -> None:
    from huggingface_hub import hf_hub_download

    weights, tokenizer = (
        Path(hf_hub_download(MODEL, name)).resolve() for name in ("model.safetensors", "tokenizer.json")
    )
    model_cache().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=model_cache()) as scratch:
        staged = Path(scratch) / "model"
        staged.mkdir()
        vocabulary.unpack(tokenizer, staged)
        try:
            os.link(weights, staged / "model.safetensors")
        except OSError:
            shutil.copyfile(weights, staged / "model.safetensors")
        try:
            staged.rename(folder())
        except OSError:
            if not folder().is_dir():  # else another process got there first
                raise


class MultilingualEncoder:
    def __init__(self) -> None:
        self._weights = _mapped(folder() / "model.safetensors")
        self._vocabulary = vocabulary.Vocabulary(folder())

    def __call__(self, text: str) -> Floats:
        return self.encode_all([text])[0]

    def encode_all(self, texts: Sequence[str]) -> list[Floats]:
        """Several times quicker than one by one, since the weights are read once for many."""
        batches = (texts[start : start + _AT_ONCE] for start in range(0, len(texts), _AT_ONCE))
        return [vector for batch in batches for vector in self._encode(batch)]

    def _encode(self, texts: Sequence[str]) -> list[Floats]:
        """The state has a row for each token of each text."""
        rows = [self._vocabulary.tokens(well_formed(text[: _LONGEST_TOKENS * 8]), _LONGEST_TOKENS) for text in texts]
        ends, weights = list(accumulate(map(len, rows)))[:-1], self._weights
        state = (
            weights["embeddings.word_embeddings.weight"][np.concatenate(rows)]
            + weights["embeddings.position_embeddings.weight"][[place for row in rows for place in range(len(row))]]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        state = self._normed(state, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            parts = (self._dense(state, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
            attended = np.concatenate(list(map(_attention, *(np.split(part, ends) for part in parts))))
            attended = self._dense(attended, f"{layer}.attention.output.dense")
            state = self._normed(state + attended, f"{layer}.attention.output")
            widened = _gelu(self._dense(state, f"{layer}.intermediate.dense"))
            state = self._normed(state + self._dense(widened, f"{layer}.output.dense"), f"{layer}.output")
        means = [each.mean(axis=0) for each in np.split(state, ends)]
        return [mean * np.float32(_LENGTH / np.linalg.norm(mean)) for mean in means]

    def _dense(self, state: Floats, name: str) -> Floats:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, state: Floats, name: str) -> Floats:
        scaled: Floats = (state - state.mean(-1, keepdims=True)) / np.sqrt(state.var(-1, keepdims=True) + 1e-12)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _attention(*of_one_text: Floats) -> Floats:
    query, key, value = (part.reshape(len(part), _HEADS, -1).swapaxes(0, 1) for part in of_one_text)
    scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed: Floats = (shares / shares.sum(axis=-1, keepdims=True)) @ value
    return mixed.swapaxes(0, 1).reshape(of_one_text[0].shape)


def _gelu(values: Floats) -> Floats:
    """The usual approximation, since numpy has no erf."""
    curved: Floats = 0.5 * values * (1 + np.tanh(0.7978845608 * values * (1 + 0.044715 * values * values)))
    return curved


def _mapped(path: Path) -> dict[str, Floats]:
    """A safetensors file is the length of a header, the header as JSON, and then the values."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    try:
        return {
            name: data[start:][slice(*entry["data_offsets"])].view(np.float32).reshape(entry["shape"])
            for name, entry in json.loads(data[8 : min(start, 10**6)].tobytes()).items()
            if entry.get("dtype") == "F32"
        }
    except (ValueError, LookupError) as error:
        raise ValueError(f"{path} is damaged. Delete its folder, and it will be fetched again") from error


if __name__ == "__main__":
    fetch()
