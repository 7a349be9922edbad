"""BERT's uncased WordPiece tokenizer. The tokenizers library gives the same ids, for 12 MB more of the daemon."""

import re
import string
import unicodedata
from functools import lru_cache
from pathlib import Path

import numpy as np

_LONGEST_WORD = 100
_IDEOGRAPH = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ceaf\U0002f800-\U0002fa1f]"
)


def save_vocabulary(tokens: list[str], path: Path) -> None:
    """Sorted, so that it can be searched without building a dictionary."""
    encoded = np.array([token.encode() for token in tokens])
    order = np.argsort(encoded)
    np.save(path, np.rec.fromarrays([encoded[order], order], dtype=[("token", encoded.dtype), ("id", np.int32)]))


class WordPiece:
    def __init__(self, path: Path) -> None:
        vocabulary = np.load(path)
        self._tokens, self._ids = np.ascontiguousarray(vocabulary["token"]), vocabulary["id"].copy()
        self._start, self._end, self._unknown = (self._id(token) or 0 for token in ("[CLS]", "[SEP]", "[UNK]"))

    def encode(self, text: str, most: int) -> list[int]:
        ids = [self._start]
        for word in _words(text):
            ids += self._pieces(word)
            if len(ids) >= most:
                break
        return [*ids[: most - 1], self._end]

    def _pieces(self, word: str) -> list[int]:
        """The longest known piece each time. A word with a part that has none is unknown as a whole."""
        pieces, start = [], 0
        while start < len(word) <= _LONGEST_WORD:
            for end in range(min(len(word), start + self._tokens.itemsize), start, -1):
                if (found := self._id(("##" if start else "") + word[start:end])) is not None:
                    break
            else:
                return [self._unknown]
            pieces.append(found)
            start = end
        return pieces or [self._unknown]

    def _id(self, token: str) -> int | None:
        wanted = token.encode()
        if len(wanted) > self._tokens.itemsize:
            return None
        place = self._tokens.searchsorted(np.array(wanted, self._tokens.dtype))
        return int(self._ids[place]) if place < len(self._tokens) and self._tokens[place] == wanted else None


def _words(text: str) -> list[str]:
    return "".join(map(_normal, unicodedata.normalize("NFD", text))).split()


@lru_cache(maxsize=1_024)
def _normal(character: str) -> str:
    """In lower case without accents or control characters, and with punctuation and ideographs set apart."""
    category = unicodedata.category(character)
    if character in "\t\n\r":
        return " "
    if category in ("Cc", "Cf", "Co", "Cs", "Mn") or character == "\ufffd":
        return ""
    apart = category.startswith("P") or character in string.punctuation or _IDEOGRAPH.match(character)
    return f" {character} " if apart else character.lower()
