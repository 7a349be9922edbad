"""NO_NEWS, the word that a job's model is told to give when it has nothing. Models often add words of their own."""

import re

_WORD = re.compile(r"(?<![a-z0-9])NO\\?_NEWS(?![a-z0-9])", re.I)
_ALONE = re.compile(r"[\W_]*(?:no\W?_?news[\W_]*)?", re.I)
_SENTENCE_END = re.compile(r"[.!?]\s|[。\n]")


def is_signalled(reply: str) -> bool:
    """The word opens or closes the reply. As one item of a report it speaks for that item alone."""
    if _ALONE.fullmatch(reply):
        return True
    before, *rest = _WORD.split(reply.strip())
    if len(rest) != 1:
        return bool(rest) and not any(map(_has_words, rest[:-1]))
    after = rest[0]
    if not _has_words(after):  # but not "Post: a parcel came. Mail: NO_NEWS"
        *earlier, last = _SENTENCE_END.split(before)
        return not (earlier and _has_words(last) and re.search(r"[:|–—-]", last))
    if not _has_words(before):  # but not "NO_NEWS from Bo, but a parcel came"
        return not re.match(r"[*`_ ]*,? (?:[a-z])", after)
    return False


def in_words(reply: str) -> str:
    return _WORD.sub("no news", reply)


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))
