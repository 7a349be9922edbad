"""RTF. striprtf reads the words; marks are put in first, since it drops styles, page headers and notes."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from melian.sdk.errors import needing_extra
from melian.sdk.readers import plain
from melian.sdk.readers.blocks import Block, Document, Run, Style, moved_by, section, table, written
from melian.sdk.text import decode, well_formed

_TOKEN = re.compile(r"(?:\\\*\s*(?=\\footnote))?\\([a-z]{1,32})(-?\d{1,10})? ?|\\.|[{}]", re.DOTALL)
_SHIFTS = {"super": Style.RAISED, "sub": Style.LOWERED, "nosupersub": Style.PLAIN}
_ENDS = ("cell", "nestcell", "row", "nestrow", "par", "line")
_SLACK = 50  # twentieths of a point
_PARTS = {"header": "Page header", "footer": "Page footer", "footnote": "Notes"}
_PART = re.compile(r"(header|footer)[lrf]?|(footnote)")
# Unicode keeps these for a program's own use, so no document holds them.
_STYLE, _CELL, _UNSEEN, _IN_PART = 0xFDD0, "\ufdd8", "\ufdda", 0xFDE0
_EDGE = re.compile("\ufddb(-?[0-9]+)\ufddb")
_MARK = re.compile("([\ufde0-\ufde3][\ufdd0-\ufdd7\ufdda])")


@dataclass(frozen=True)
class _State:
    style: Style = Style.PLAIN
    moved: Style = Style.PLAIN
    unseen: frozenset[str] = frozenset()
    part: int = 0
    in_table: bool = False

    @property
    def mark(self) -> str:
        return chr(_IN_PART + self.part) + (_UNSEEN if self.unseen else chr(_STYLE + (self.style | self.moved).value))

    def after(self, word: str, number: str | None) -> "_State":
        is_on = number != "0"
        if word in ("up", "dn"):
            return replace(self, moved=moved_by("-" * (word == "dn") + (number or "6")))
        if word in _SHIFTS:
            return replace(self, style=self.style & Style.STRUCK | (_SHIFTS[word] if is_on else Style.PLAIN))
        if word in ("strike", "striked"):
            return replace(self, style=self.style | Style.STRUCK if is_on else self.style & ~Style.STRUCK)
        if word in ("deleted", "v"):
            return replace(self, unseen=self.unseen | {word} if is_on else self.unseen - {word})
        if word in ("intbl", "pard"):
            return replace(self, in_table=word == "intbl")
        return replace(self, style=Style.PLAIN, moved=Style.PLAIN, unseen=frozenset()) if word == "plain" else self


def read(data: bytes) -> Document:
    if not data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rtf"):
        return plain.read(data)
    with needing_extra("library"):
        from striprtf import striprtf

    marked = _marked(striprtf.remove_pict_groups(decode(data)))
    text = well_formed(striprtf.rtf_to_text(marked, errors="replace")).replace("\uf0b7", "-")  # Symbol's bullet
    parts: list[list[Run]] = [[] for _ in range(len(_PARTS) + 1)]
    pieces = _MARK.split(_State().mark + text)
    for mark, words in zip(pieces[1::2], pieces[2::2], strict=True):
        if mark[1] != _UNSEEN:
            parts[ord(mark[0]) - _IN_PART].append((words, Style(ord(mark[1]) - _STYLE)))
    blocks = list(_blocks(parts[0]))
    for heading, runs in zip(_PARTS.values(), parts[1:], strict=True):
        blocks += section(heading, list(dict.fromkeys(_blocks(runs))))
    return Document("", blocks)


def _blocks(runs: list[Run]) -> Iterator[Block]:
    for is_table, lines in groupby(written(runs).split("\n"), lambda line: _CELL in line):
        if is_table:
            yield from table(_rows(list(lines)))
        else:
            yield from (Block(" ".join(words)) for line in lines if (words := _EDGE.sub("", line).split()))


def _rows(lines: list[str]) -> Iterator[list[str]]:
    """A merged cell is only a wider one, so a short row is set against the edges of the longest."""
    edges = [sorted(set(map(int, _EDGE.findall(line)))) for line in lines]
    grid = max(edges, key=len)
    for line, own in zip(lines, edges, strict=True):
        cells, texts = _EDGE.sub("", line).split(_CELL), list[str]()
        for place, cell in enumerate(cells):
            if 0 < place <= len(own) < len(grid):
                texts += [""] * (bisect(grid, own[place - 1] + _SLACK) - len(texts))
            texts.append(cell)
        yield texts


def _marked(rtf: str) -> str:
    """With a mark wherever the style changes. Marks are plain characters, which striprtf passes on."""
    states, notes = [_State()], 0

    def marking(token: re.Match[str]) -> str:
        nonlocal notes
        before, kept, word = states[-1], token[0], token[1] or ""
        if kept == "{":
            states.append(before)
        elif kept == "}" and len(states) > 1:
            states.pop()
        elif part := _PART.fullmatch(word):
            states[-1] = _State(part=[*_PARTS].index(part[1] or part[2]) + 1)
            notes += word == "footnote"
            label = f"[{notes}]" * (word == "footnote")
            return f"{label}{states[-1].mark}\\par {label}"
        elif word == "cellx":
            return f"{_State(part=before.part).mark}\ufddb{token[2] or 0}\ufddb{before.mark}"
        elif word in ("listtext", "pntext"):  # a list's number
            return ""
        elif word in _ENDS or kept == "\\\n":  # no style runs on over these
            end = _CELL if word.endswith("cell") else " " if before.in_table and "row" not in word else "\\par "
            return f"{_State(part=before.part).mark}{end}{before.mark}"
        else:
            states[-1] = before.after(word, token[2])
        return kept + states[-1].mark if states[-1] != before else kept

    return _TOKEN.sub(marking, rtf)
