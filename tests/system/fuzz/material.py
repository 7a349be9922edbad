"""What the fuzz tests are made of. `FUZZ_TIMES=100 pytest tests/system/fuzz` draws 100 times as many, afresh."""

import os
import re

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

TIMES = int(os.environ.get("FUZZ_TIMES", 1))

AWKWARD = [
    *"\0\x1b\x7f\x85\xa0\xad\u2028\u202e\ufeff\uffff\U0010ffff\r\n\t \\\"'`%*?[]{}()<>&#!|:;,.-+=/@_~^$",
    *"²٣①½ßİıſǅ\u212aﬃ",  # digits that are not ASCII, and letters that change length or alphabet with their case
    *("0", "00", "-1", "1e999", "nan", "9999", "0001", "9" * 20, "9" * 4_400, "9999-12-31T23:59:59-23:59"),
    *("0001-01-01T00:00:00+23:59", "..", "\\ud83d", "\\u0000", "%00", "x" * 300),
]
HALVES = ["\ud83d", "\ude00", "\udcff"]  # JSON can carry these, and so can a file's name

# Hypothesis favours the ends of a range, where damage tells least, so it only chooses the seed.
CHANCE = st.randoms(use_true_random=True)


def examples(count):
    return settings(max_examples=count * TIMES, derandomize=TIMES == 1, suppress_health_check=list(HealthCheck))


def texts(*more):
    pieces = [*AWKWARD, *more]
    return CHANCE.map(lambda chance: "".join(chance.choices(pieces, k=chance.randint(0, 4))))


def mutated(*samples, more=()):
    """A sample in which a few words or marks are dropped, repeated, replaced or joined by others."""
    split = [re.findall(r"\d+|[^\W\d]+|.", sample, re.S) for sample in samples]
    own = sorted({piece for pieces in split for piece in pieces})
    strays = [AWKWARD, own, [""], [str(number) for number in range(70)], list(more) or own]

    def edit(chance):
        pieces = list(chance.choice(split))
        for _ in range(chance.choice([1, 1, 2, 4])):
            place = chance.randint(0, len(pieces))
            pieces[place : place + chance.randint(0, 2)] = [chance.choice(chance.choice(strays))]
        return "".join(pieces)

    return CHANCE.map(edit)


def saved(text):
    """As the bytes of a file."""
    encodings = st.sampled_from(["utf-8", "utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return st.builds(lambda each, encoding: each.encode(encoding, errors="replace"), text, encodings)


def cut_up(whole, places):
    cuts = sorted(place % (len(whole) + 1) for place in places)
    return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


PLACES = CHANCE.map(lambda chance: chance.choices(range(1_000), k=chance.choice([1, 3, 12, 100])))
VALUES = st.sampled_from(
    [None, True, -1, 2**63, 10**400, 0.5, 1e308, float("nan"), float("inf"), "", "1", *HALVES, [], [[1]], {}]
) | texts(*HALVES).map(lambda text: {text: [text], "text": text, "cached_tokens": text})
