"""Whether the owner's words name a thing, for changes that must not land on a near one.

Only case, accents, spacing, the punctuation around a word, and "the", "my" and "our" are overlooked. So "C#" is not
"C++", "Daniel" is not "Daniela", and "vitamin A" is not "a vitamin D pill".
"""

import re

from melian.sdk.text import UNSPACED, plain_words, unaccented
from melian.sdk.text.kinship import RUN, Wording, telling_pieces

_OVERLOOKED = ("the", "my", "our")
_BETWEEN_WORDS = re.compile(r"[\s\"“”()\[\]]+|[,;:](?!\d)|(?<!\d)[,;:]|(?='s\b)|(?<=[^\W\d])-(?=[^\W\d])")


def whole_words(text: str) -> list[str]:
    """Where a script has no spaces, each letter counts as a word."""
    spaced = UNSPACED.sub(r" \g<0> ", re.sub("[。、「」«»„]", " ", unaccented(text)))
    pieces = _BETWEEN_WORDS.split(re.sub("[‘’]", "'", spaced))
    words = [word for piece in pieces if (word := piece.rstrip(".!?").strip("'"))]
    return [word for word in words if word not in _OVERLOOKED] or words


def is_whole(name: str, text: str) -> bool:
    """`name` is all of `text`."""
    return whole_words(name) == whole_words(text) != []


def is_phrase(name: str, text: str) -> bool:
    """`name` is in `text`, word for word."""
    return bool(words := whole_words(name)) and f" {' '.join(words)} " in f" {' '.join(whole_words(text))} "


def is_named(name: str, text: str) -> bool:
    """`text` has each word of `name`. A letter or a number counts only beside the word that it was given with."""
    words = whole_words(name)
    in_any_order = all(word.isalpha() and len(word) > 1 for word in words) and set(words) <= set(whole_words(text))
    return is_phrase(name, text) or (bool(words) and in_any_order)


def resembles(name: str, text: str) -> bool:
    """Enough to offer it as a candidate, and never to act on."""
    own = [word for word in plain_words(text) if word not in _OVERLOOKED]
    if any(word[:4] == other[:4] for word in plain_words(name) for other in own):
        return True
    return any(map(Wording(text).has_kin_of, (word for word in _words_of(name) if len(word) > 3 or RUN.match(word))))


def is_akin(query: str, text: str) -> bool:
    """For a search in any language: `text` has each word of `query`, in some form or within a compound."""
    return bool(words := _words_of(query)) and all(map(Wording(text).has_kin_of, words))


def _words_of(name: str) -> list[str]:
    pieces = [piece for run in RUN.findall(name) for piece in telling_pieces(run)]
    return [*re.findall(r"[^\W_]+", RUN.sub(" ", name)), *pieces]
