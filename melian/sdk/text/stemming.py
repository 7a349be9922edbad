"""The stemmer: Snowball's, for English."""

from functools import lru_cache

_LONGEST_WORD = 40  # what is longer has no English ending, and would swell the cache


def stem(word: str) -> str:
    """What the forms of a lower-case word share: "save", "saved" and "saving" all give "save".

    So do "Julie" and "July", so it may rank and suggest. What a change is made to is found by `matching`.
    """
    return _snowball(word) if len(word) <= _LONGEST_WORD else word


@lru_cache(maxsize=8_192)
def _snowball(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))  # one each time, since threads cannot share one
