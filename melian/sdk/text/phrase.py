"""Finds a phrase however it was typed: in any letter case, Unicode form, apostrophe, spacing or kind of digit."""
# ruff: noqa: RUF001

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote

from melian.sdk.errors import MelianError
from melian.sdk.text import UNSPACED, shorten

LONGEST = 1_000
_APOSTROPHE = re.compile("[`´‘’‛ʹʻʼʽ′＇｀׳]")
_QUOTE = re.compile("[“”„«»״]")
_DASH = re.compile("[\u2010-\u2015\u2212\u05be]")
_RAISED = re.compile("[™℠²³¹⁰⁴-⁹]+")  # made plain, a footnote's mark would join the word before it
# What cannot be seen, and the vowel marks that Hebrew and Arabic mostly leave out.
_OPTIONAL = re.compile(
    "[\xad\u034f\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]|(?<=i)\u0307"
)
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_UNSPACED = re.compile(f"{UNSPACED.pattern}|[\u1100-\u11ff\uac00-\ud7ff]")  # Korean has no space before a particle
# Hebrew and Arabic write "and", "to", "in" and "the" onto the next word.
_PREFIX = re.compile(r"(?<!\w)(?:ו?[בהכלמש]|ו|[وف]?(?:[بكل]|ال|بال|لل)|[وف])\Z")
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[nrt])")
_ESCAPED = re.compile(rf"{_ESCAPE.pattern}|&#?\w{{2,8}};|%[0-9A-Fa-f]{{2}}")

_SPACING = r"\s\-_*+>·・"  # with what Markdown, a URL or a quoted mail puts between words
_PIECE = re.compile(r"([\s\-_·・.,/()']*)([^\s\-_·・.,/()'])")
_SHORTEST_CODE = 6  # from this length, a number is the same one however it is grouped
_SHORTEST_SPACED_NUMBER = 4
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[\n。！？])")
_ABBREVIATED = re.compile(r"\b[A-Z][a-z]{0,3}\. \Z")
_MOST_SENTENCES = 20  # that one phrase may span


class Phrase:
    """`phrase.is_in(text)` asks for whole words. Accents count, since "año" is not "ano"."""

    def __init__(self, typed: str) -> None:
        pieces: list[tuple[str, str]] = _PIECE.findall(_fold(typed[:LONGEST]).strip().strip('"'))
        if len(pieces) < 2 or len(typed) > LONGEST:
            raise MelianError(f"Give the word or phrase to erase, of two characters at least and {LONGEST:,} at most.")
        self.typed = typed
        letters = "".join(letter for _, letter in pieces)
        digits = sum(map(str.isdigit, letters))
        is_code = bool(digits) and len(letters) >= _SHORTEST_CODE
        self._exact = re.compile(
            re.escape(letters[0])
            + "".join(_gap(pieces, at, digits, is_code) + re.escape(letters[at]) for at in range(1, len(pieces)))
        )
        self._loose = re.compile(r"[\W_]{0,2}".join(map(re.escape, _bare(letters))))
        # Any word may be inflected, and a table's cells may part the words. A code may be part of a longer one.
        between = r"(?:[^\W_]{0,2}[\W_]{1,3})?"
        gaps = [between if gap.strip("'") and not is_code else r"[\W_]{0,2}" for gap, _ in pieces]
        near = "".join(gap + re.escape(_bare(letter)) for gap, letter in zip(["", *gaps[1:]], letters, strict=True))
        before, after = (r"\+?[^\W_]{0,40}?", r"[^\W_]{0,40}") if is_code else ("", r"[^\W_]{0,2}")
        self._near = re.compile(rf"(?<![^\W_]){before}{near}{after}(?![^\W_])")

    def is_in(self, text: str) -> bool:
        return any(self._start_in(form) is not None for form in _forms(text))

    def resembles(self, text: str) -> bool:
        """Also without its accents, or inside a word: for a name that was made from it. Never delete on this."""
        return bool(self._loose.search(_bare(_fold(text))))

    def other_spellings(self, text: str) -> Iterator[str]:
        """Words that are not the phrase but may stand for it: with other accents or endings, or in a longer code."""
        text = unicodedata.normalize("NFC", text)
        near = (text[found.start() : found.end()] for found in self._near.finditer(_bare(text)))
        return (words for words in near if not self.is_in(words))

    def excerpt(self, text: str, characters: int = 100) -> str:
        """The phrase with some of what is around it."""
        start = self._start_in(_fold(text)) or 0
        start = max(start - characters // 3, 0) if len(text) > characters else 0
        return "…" * bool(start) + shorten(text[start:], characters)

    def cut_from(self, text: str) -> str:
        """`text` without the sentences that hold it."""
        sentences = _SENTENCE_END.split(text)
        for span in range(1, _MOST_SENTENCES):
            at = 0
            while at + span <= len(sentences):
                if self.is_in(run := "".join(sentences[at : at + span])):
                    ends_a_line = run.endswith("\n") and at and not sentences[at - 1].endswith("\n")
                    sentences[at : at + span] = ["\n"] if ends_a_line else []
                    if at and not ends_a_line and _ABBREVIATED.search(sentences[at - 1]):
                        sentences[at - 1] += "[…] "  # or "My GP is Dr." would run on into the next name
                else:
                    at += 1
            if not self.is_in(rest := "".join(sentences)):
                return rest.strip()
        return ""

    def _start_in(self, folded: str) -> int | None:
        at = 0
        while found := self._exact.search(folded, at):
            start, end = found.span()
            begins = not _joins(folded, start) or _PREFIX.search(folded, max(start - 4, 0), start)
            if begins and not _joins(folded, end):
                return start
            at = start + 1
        return None


def _gap(pieces: list[tuple[str, str]], at: int, digits: int, is_code: bool) -> str:
    """What may stand before the letter `at`."""
    (typed, letter), before = pieces[at], pieces[at - 1][1]
    spacing = f"[{_SPACING}]*"
    if is_code:
        return f"[{_SPACING}.,/()']*"
    if before.isdigit() and letter.isdigit():
        if re.search(r"[^\s\-]", typed):  # 1.5 is not 15
            return re.escape(typed)
        if digits >= _SHORTEST_SPACED_NUMBER:
            return r"[\s\-]*" if typed else " ?"
        return r"[\s\-]+" if typed else ""
    rest = pieces[at + 1 : at + 3]
    long_tail = len(rest) == 2 and not any(gap for gap, _ in rest)  # O'Brien is OBrien, but we'll is not well
    if typed == "'":
        return f"'?{spacing}" if long_tail else f"['{_SPACING}]+"
    if typed.strip(" \t\n-_·・"):
        return f"[{_SPACING}.,/()']*"
    if typed or _UNSPACED.match(before) or _UNSPACED.match(letter):
        return f"(?:[.']|{spacing})"
    return r"(?:'|-\n)?" if long_tail else r"(?:-\n)?"


def _joins(text: str, at: int) -> bool:
    """Whether `at` is inside a word."""
    if not 0 < at < len(text):
        return False
    before, after = text[at - 1], text[at]
    if _is_mark(after):
        return True
    wordy = (before.isalnum() or _is_mark(before)) and after.isalnum()
    return wordy and not _UNSPACED.search(before + after)


def _is_mark(letter: str) -> bool:
    return unicodedata.category(letter).startswith("M")


def _forms(text: str) -> Iterator[str]:
    """As it stands, and as JSON, HTML or a URL means it."""
    yield _fold(text)
    if _ESCAPED.search(text):
        plain = _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), text)
        yield _fold(html.unescape(unquote(plain)))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower().replace("`", "'")
    text = _RAISED.sub(r" \g<0>", _APOSTROPHE.sub("'", text))
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("ı", "i")
    text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), _QUOTE.sub('"', _DASH.sub("-", text)))
    return unicodedata.normalize("NFC", text)


def _bare(text: str) -> str:
    """Without case or accents, and with each letter still in its place."""
    return text.lower() if text.isascii() else "".join(map(_bare_letter, text))


@cache
def _bare_letter(letter: str) -> str:
    return letter if _UNSPACED.match(letter) else unicodedata.normalize("NFD", letter).lower()[0]
