"""The numbers that Word puts before clauses and steps, which are not in their text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from melian.sdk.readers.archives import value

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x"}
_ROMAN |= {9: "ix", 5: "v", 4: "iv", 1: "i"}
FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
"""Word's names for what HTML and OpenDocument give by example."""


class Lists:
    def __init__(self, numbering: Sequence[Element]) -> None:
        self._kinds = {each.get("abstractNumId"): each for each in numbering if each.tag == "abstractNum"}
        self._lists = {each.get("numId"): each for each in numbering if each.tag == "num"}
        self._counts = defaultdict[str, dict[int, int]](dict)
        self._restarted = set[tuple[str, int]]()

    def label(self, paragraph: Element, style: Element) -> str:
        """Each call counts, so paragraphs must come once each and in order."""
        name = value(paragraph, "pPr/numPr/numId") or value(style, "pPr/numPr/numId")
        depth = _number(value(paragraph, "pPr/numPr/ilvl") or value(style, "pPr/numPr/ilvl"))
        if (own := self._lists.get(name)) is None:
            return ""
        kind = value(own, "abstractNumId")
        defined = [*self._kinds.get(kind, own).iter("lvl"), *own.iter("lvl")]
        levels = {_number(level.get("ilvl", "")): level for level in defined}
        if depth not in levels:
            return ""
        if value(levels[depth], "numFmt") == "bullet":
            return "-"
        counts = self._counts[kind] = {level: n for level, n in self._counts[kind].items() if level <= depth}
        restart = value(own, f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (name, depth) not in self._restarted:
            self._restarted.add((name, depth))
            counts[depth] = _number(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _number(value(levels[depth], "start"))

        def spelt(slot: re.Match[str]) -> str:
            level = levels.get(at := int(slot[1]) - 1, levels[depth])
            form = "decimal" if levels[depth].find("isLgl") is not None else value(level, "numFmt")
            return numeral(counts.setdefault(at, _number(value(level, "start"))), form)

        return re.sub(r"%([1-9])", spelt, value(levels[depth], "lvlText")[:100])


def _number(text: str) -> int:
    return int(text[:4]) if text[:4].isdecimal() else 0


def numeral(number: int, form: str) -> str:
    """`form` is as Word names it."""
    text = "" if form == "none" else f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter") and number:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman"):
        text = ""
        for size, letters in _ROMAN.items():
            times, number = divmod(number, size)
            text += letters * times
    return text.upper() if form.startswith("upper") else text
