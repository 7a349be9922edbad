"""Words that may be forms or parts of one another, in any language. It may rank and suggest, and never decides.

No dictionary is needed: "Häusern" starts like "Haus", "anahtarlarım" like "anahtar", and "Zahnarzttermin" ends in
"Termin". Where a script has no spaces, each run of two or three letters stands for a word.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from melian.sdk.text import unaccented

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KANA, _HANGUL = "\u3041-\u3096\u30a1-\u30fa\u30fc", "\uac00-\ud7a3"
_THAI = "\u0e01-\u0e4e\u0e80-\u0eff\u1000-\u1049\u1050-\u109f\u1780-\u17d3"  # with Lao, Burmese and Khmer
RUN = re.compile(f"[{_HAN}{_KANA}{_HANGUL}]+|[{_THAI}]+")
"""Letters among which words cannot be told apart. Korean has spaces, but joins its particles on."""
_IN_THREES, _ONE_HAN, _ONE_HANGUL = (re.compile(f"[{letters}]") for letters in (_THAI, _HAN, _HANGUL))
# Pronouns, particles and question words. In Japanese that is whatever is in hiragana between other letters.
_GRAMMAR = re.compile(
    "什么|什麼|怎么|怎麼|哪里|哪裡|哪儿|多少|用户|用戶|一[个個只隻]|[的了是我你您他她它们們在吗嗎呢吧啊和这這那哪有对對把请請很也都就私僕何]"
    f"|(?<=[{_HAN}\u30a1-\u30fc])[\u3041-\u3096]+|[はをがの]|ですか?|ますか?"
    f"|(?<=[{_HANGUL}])(?:입니다|이에요|예요|에서|[은는이가을를의에])$|^(?:나|내|제|저|뭐|어디)[는야의]?$"
    "|ของ|ฉัน|อะไร|ที่ไหน|ไหม|ครับ|ค่ะ|คือ|อยู่|ที่|เป็น|และ"
)
_SHORTEST, _LONGEST = 4, 40
_ENDING = re.compile(r"(?<=\w{4})(?:ern|e[mnrs]?|[aions])$")
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_AS_INDEXED = str.maketrans({"ä": "a", "ö": "o", "ü": "u", "ß": "ss", "\u0131": "i", "\u0451": "\u0435", "\u0307": ""})


def pieces(run: str) -> list[str]:
    """A run's overlapping pairs of letters, or triples in Thai."""
    size = 3 if _IN_THREES.match(run) else 2
    return [run[start : start + size] for start in range(max(len(run) - size, 0) + 1)]


def telling_pieces(run: str) -> list[str]:
    """Those that are not mere grammar. A character that is left nearly alone may be a word, as 猫 is."""
    parts = [part for part in _GRAMMAR.split(run) if part]
    alone = [letter for part in parts if len(part) == 2 for letter in part if _ONE_HAN.match(letter)]
    found = [piece for part in parts for piece in pieces(part)]
    return [*(each for each in found if len(each) > 1 or _ONE_HAN.match(each) or _ONE_HANGUL.match(each)), *alone]


def as_indexed(text: str) -> str:
    """As the view `entry_texts` has it, in lower case."""
    return text.lower().translate(_AS_INDEXED)


@dataclass(frozen=True)
class Kin:
    """How the relatives of a word are known."""

    starts: tuple[str, ...] = ()
    """They start with one of these, as its other forms do;"""
    wholes: tuple[str, ...] = ()
    """or are one of these, as the first part of a compound is;"""
    within: tuple[str, ...] = ()
    """or hold one of these, as a longer compound does."""
    last_parts: tuple[str, ...] = ()
    """A word that starts with one of these may be the last part of this compound."""


@lru_cache(maxsize=512)
def kin_of(word: str) -> Kin:
    word = word.lower()
    if RUN.match(word):
        return Kin(within=(word,))
    if not (_SHORTEST <= len(word) <= _LONGEST and as_indexed(word).isalpha()):
        return Kin(wholes=(as_indexed(word),))
    spellings = {as_indexed(each) for each in (word, word.translate(_SPELT_OUT), re.sub("([aou])e", r"\1", word))}
    roots = [_ENDING.sub("", each) for each in sorted(spellings) if len(each) >= _SHORTEST]
    return Kin(
        starts=tuple({root[: _SHORTEST + (len(word) > 6)] for root in roots}),
        wholes=tuple({root[:_SHORTEST] for root in roots} | spellings),
        within=tuple(roots),
        last_parts=tuple({root[cut:] for root in roots for cut in range(_SHORTEST - 1, len(root) - _SHORTEST + 1)}),
    )


class Wording:
    """A text that is to be asked about several words."""

    def __init__(self, text: str) -> None:
        self._letters = as_indexed(text)
        self._words = " {} ".format(" ".join(re.findall(r"\w+", unaccented(RUN.sub(" ", self._letters)))))

    def has_kin_of(self, word: str) -> bool:
        kin = kin_of(word)
        return (
            any(part in self._letters for part in kin.within)
            or any(f" {unaccented(start)}" in self._words for start in (*kin.starts, *kin.last_parts))
            or any(f" {unaccented(whole)} " in self._words for whole in kin.wholes)
        )
