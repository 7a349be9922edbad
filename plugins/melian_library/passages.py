"""Packs a document's paragraphs into passages that are short enough to embed whole."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from melian.sdk.readers.blocks import Block
from melian.sdk.text import first_tokens, well_formed

PASSAGE_TOKENS = 260
LONGEST_HEADING = 120
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
_LIGATURE = re.compile(r"[\ufb00-\ufb06]")


class Passage(NamedTuple):
    heading: str
    text: str


def clean(text: str) -> str:
    text = _LIGATURE.sub(lambda joined: unicodedata.normalize("NFKC", joined[0]), well_formed(text))
    return unicodedata.normalize("NFC", _UNSEEN.sub("", text)).replace("\xa0", " ").strip()


class Packer:
    """Remembers the heading from one page to the next."""

    def __init__(self, heading: str = "") -> None:
        self.heading = heading

    def pack(self, blocks: Iterable[Block]) -> list[Passage]:
        passages, body, bare = list[Passage](), "", False
        for block in blocks:
            if not (text := clean(block.text)):
                continue
            if block.is_heading and len(text) <= LONGEST_HEADING:
                if bare and _fits(above := f"{body}\n{self.heading}".strip()):
                    body = above  # a heading with nothing under it goes with what follows
                else:
                    passages += [Passage(self.heading, body)] if body or bare else []
                    body = ""
                self.heading, bare = " ".join(text.split()), True
                continue
            for piece in _pieces(text):
                if body and not _fits(f"{body}\n{piece}"):
                    passages.append(Passage(self.heading, body))
                    columns = first_tokens(clean(block.columns), PASSAGE_TOKENS // 3)  # or a row would mean nothing
                    body = columns if _fits(f"{columns}\n{piece}") else ""
                body, bare = f"{body}\n{piece}".strip(), False
        return passages + ([Passage(self.heading, body)] if body or bare else [])


def _fits(text: str) -> bool:
    return first_tokens(text, PASSAGE_TOKENS) == text


def _pieces(text: str) -> Iterator[str]:
    """Cut after a line or a sentence if one ends late enough, or else after a word."""
    start = 0
    while piece := first_tokens(text[start : start + PASSAGE_TOKENS * 4], PASSAGE_TOKENS):
        if start + len(piece) < len(text):
            ends = (re.match(rf"(?s).{{{len(piece) // 2},}}(?:{end})", piece) for end in (r"\n|[.!?]\s|。", r"\s"))
            piece = next((end[0] for end in ends if end), piece)
        start += len(piece)
        yield piece.strip()
