"""A Unigram tokenizer whose vocabulary stays on disk. Loaded whole, the multilingual one takes 290 MB."""

import json
from pathlib import Path

import numpy as np

_LONGEST_PIECE = 16  # characters
_PIECE = np.dtype(f"S{4 * _LONGEST_PIECE}")
_START, _END, _UNKNOWN = 0, 2, 3


def unpack(tokenizer_file: Path, folder: Path) -> None:
    """Write the pieces in order, for searching, and the rest of the tokenizer without them."""
    tokenizer = json.loads(tokenizer_file.read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    pieces = np.array([piece.encode() for piece, _ in vocabulary], _PIECE)
    ids = np.argsort(pieces, kind="stable")
    ids = ids[ids > _UNKNOWN]  # "</s>" in a text is text
    np.save(folder / "pieces.npy", pieces[ids])
    np.save(folder / "ids.npy", ids)
    np.save(folder / "scores.npy", np.array([score for _, score in vocabulary]))
    tokenizer["model"]["vocab"] = vocabulary[: _UNKNOWN + 1]
    (folder / "splitter.json").write_text(json.dumps(tokenizer | {"added_tokens": []}), encoding="utf-8")


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self._splitter = Tokenizer.from_file(str(folder / "splitter.json"))
        self._pieces, self._ids, self._scores = (
            np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("pieces", "ids", "scores")
        )

    def tokens(self, text: str, most: int) -> list[int]:
        """The library does the splitting, given only the pieces that this text holds."""
        from tokenizers.models import Unigram

        tidied = self._splitter.normalizer.normalize_str(text)
        words = [word for word, _ in self._splitter.pre_tokenizer.pre_tokenize_str(tidied)][:most]
        held = self._held_by(words)
        model = Unigram([("<unk>", 0.0), *((piece, float(self._scores[held[piece]])) for piece in held)], 0)
        ids = [held.get(token.value, _UNKNOWN) for word in words for token in model.tokenize(word)]
        return [_START, *ids[: most - 2], _END]

    def _held_by(self, words: list[str]) -> dict[str, int]:
        sizes = range(1, _LONGEST_PIECE + 1)
        parts = list({word[start : start + size] for word in words for start in range(len(word)) for size in sizes})
        wanted = np.array([part.encode() for part in parts], _PIECE)
        places = np.minimum(self._pieces.searchsorted(wanted), len(self._pieces) - 1)
        return {parts[each]: int(self._ids[places[each]]) for each in np.flatnonzero(self._pieces[places] == wanted)}
