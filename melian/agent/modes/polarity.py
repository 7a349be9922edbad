"""Whether two answers to one question pull opposite ways. An embedding hardly notices: a negation measures 0.93."""

import re
from itertools import product

from melian.memory.words import negative, stems, words

_OPPOSITES = [
    (stems(left), stems(right))
    for left, right in [
        ("short shorter", "long longer"),
        ("warm", "cold"),
        ("early", "late"),
        ("fast quick", "slow"),
        ("high", "low"),
    ]
]
_LESS = {"less", "fewer", "few", "rarely", "seldom"}
_PREFERENCE = re.compile(r"\b(?:over|rather than|instead of|than|not|to)\b")


def opposed(new: str, old: str) -> bool:
    if swapped(new, old):
        return True
    only_new, only_old = stems(new) - stems(old), stems(old) - stems(new)
    added, dropped = set(words(new)) - set(words(old)), set(words(old)) - set(words(new))
    antonyms = (
        any(_across(only_new, only_old, *pair) for pair in _OPPOSITES)
        or _across(added, dropped, {"before"}, {"after"})
        or any(_prefixed(one, other) or _prefixed(other, one) for one, other in product(only_new, only_old))
        or bool(_LESS & added) != bool(_LESS & dropped)
    )
    return antonyms != (negative(new) != negative(old))


def swapped(new: str, old: str) -> bool:
    """As in "tea over coffee" and "coffee over tea", which have the same words."""
    new_sides, old_sides = (_PREFERENCE.split(text.lower())[-2:] for text in (new, old))
    if len(new_sides) < 2 or len(old_sides) < 2:
        return False
    new_before, new_after, old_before, old_after = map(stems, (*new_sides, *old_sides))
    moved_ahead = (new_before - new_after) & (old_after - old_before)
    moved_behind = (new_after - new_before) & (old_before - old_after)
    return bool(moved_ahead and moved_behind)


def _across(one: set[str], other: set[str], left: set[str], right: set[str]) -> bool:
    return bool(one & left and other & right) or bool(one & right and other & left)


def _prefixed(word: str, root: str) -> bool:
    return any(word == prefix + root for prefix in ("in", "un", "im", "dis", "non", "ir"))
