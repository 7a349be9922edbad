"""The embedder for fifty languages: paraphrase-multilingual-MiniLM-L12-v2, run by numpy from its published weights.

It is a small BERT, so this needs no PyTorch and no conversion. The weights are mapped, and of its 250,000 words only
those that are used are ever read.
"""

import json
import os
import shutil
import tempfile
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

    def encode(self, text: str) -> Floats:
        tokens, weights = (
            self._vocabulary.tokens(well_formed(text[: _LONGEST_TOKENS * 8]), _LONGEST_TOKENS),
            self._weights,
        )
        state = (
            weights["embeddings.word_embeddings.weight"][tokens]
            + weights["embeddings.position_embeddings.weight"][: len(tokens)]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        state = self._normed(state, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            attended = self._dense(self._attention(state, layer), f"{layer}.attention.output.dense")
            state = self._normed(state + attended, f"{layer}.attention.output")
            widened = _gelu(self._dense(state, f"{layer}.intermediate.dense"))
            state = self._normed(state + self._dense(widened, f"{layer}.output.dense"), f"{layer}.output")
        vector: Floats = state.mean(axis=0)
        return vector * np.float32(_LENGTH / np.linalg.norm(vector))

    def _attention(self, state: Floats, layer: str) -> Floats:
        query, key, value = (
            self._dense(state, f"{layer}.attention.self.{part}").reshape(len(state), _HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Floats = (shares / shares.sum(axis=-1, keepdims=True)) @ value
        return mixed.swapaxes(0, 1).reshape(state.shape)

    def _dense(self, state: Floats, name: str) -> Floats:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, state: Floats, name: str) -> Floats:
        scaled: Floats = (state - state.mean(-1, keepdims=True)) / np.sqrt(state.var(-1, keepdims=True) + 1e-12)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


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
