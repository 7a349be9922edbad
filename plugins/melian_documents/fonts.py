"""A PDF carries its own fonts, so each character is drawn with the first one on this machine that has it."""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from melian.sdk.files.folders import expanded
from melian_documents.settings import font_files

_FAMILIES = (  # regular, bold, italic, both
    ("NotoSans-Regular", "NotoSans-Bold", "NotoSans-Italic", "NotoSans-BoldItalic"),
    ("Arial", "Arial Bold", "Arial Italic", "Arial Bold Italic"),
    ("LiberationSans-Regular", "LiberationSans-Bold", "LiberationSans-Italic", "LiberationSans-BoldItalic"),
    ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSans-BoldOblique"),
)
_FIXED = ("DejaVuSansMono", "Menlo", "LiberationMono-Regular", "Courier New")
_WIDER = (
    "Arial Unicode",
    "wqy-",
    "DroidSansFallback",
    "ipag",
    "NanumGothic",
    "STHeiti",
    "AppleGothic",
    "Apple Symbols",
)
_RARER = ("NotoEmoji", "Symbola", "NotoSans", "NotoNaskh", "FreeSans", "FreeSerif")
_BUILT_IN = ("Helvetica", "Helvetica-Bold", "Helvetica-Oblique", "Helvetica-BoldOblique")
_SHAPED = ("DEVANAGARI", "BENGALI", "GURMUKHI", "GUJARATI", "ORIYA", "TAMIL", "TELUGU", "KANNADA", "MALAYALAM")
_MOST_NAMED = 20


class Fonts:
    def __init__(self, own: Sequence[Path]) -> None:
        self._own = [expanded(path) for path in own]
        self._files = font_files()
        self._wider = [
            path
            for start in (*_WIDER, *_RARER)
            for name, path in self._files.items()
            if name.startswith(start) and (start in _WIDER or "-" not in name.removesuffix("-Regular"))
        ]
        self._loaded: dict[Path, TTFont | None] = {}
        self._chosen: dict[tuple[str, int, bool], str] = {}
        self._missing: dict[str, None] = {}

    def stretches(
        self, text: str, bold: bool = False, italic: bool = False, code: bool = False
    ) -> list[tuple[str, str]]:
        """Each a font and its text. A character that no font has is given as "?", and noted."""
        found = []
        for name, group in itertools.groupby(text, lambda letter: self._font(letter, bold + 2 * italic, code)):
            letters = "".join(group)
            if not name:
                visible = [
                    each for each in letters if unicodedata.category(each) != "Cf" and each not in "\ufe0e\ufe0f"
                ]
                self._missing |= dict.fromkeys(visible)
                name, letters = _BUILT_IN[0], "?" * len(visible)
            found.append((name, letters))
        return found

    def width(self, text: str, size: float, bold: bool = False) -> float:
        return sum(pdfmetrics.stringWidth(part, name, size) for name, part in self.stretches(text, bold))

    def notes(self) -> list[str]:
        notes = [f"The font {path} cannot be used: it must be TrueType." for path in self._own if not self._load(path)]
        if missing := list(self._missing):
            named = " ".join(each if each.isprintable() else f"U+{ord(each):04X}" for each in missing[:_MOST_NAMED])
            more = f" and {len(missing) - _MOST_NAMED} more" if missing[_MOST_NAMED:] else ""
            notes.append(
                f"The PDF shows “?” for {named}{more}, which no usable font here has. Make a DOCX instead, or add a "
                "TrueType font to plugins.documents.fonts."
            )
        if any(name and unicodedata.name(key[0], "").startswith(_SHAPED) for key, name in self._chosen.items()):
            notes.append("The PDF cannot join or order the letters of Indian scripts properly. Make a DOCX instead.")
        return notes

    def _font(self, letter: str, style: int, code: bool) -> str:
        if (key := (letter, style, code)) not in self._chosen:
            fonts = filter(None, map(self._load, self._candidates(style, code)))
            name = next((font.fontName for font in fonts if font.face.charToGlyph.get(ord(letter))), "")
            is_latin = letter.encode("cp1252", errors="ignore")
            self._chosen[key] = name or (("Courier" if code else _BUILT_IN[style]) if is_latin else "")
        return self._chosen[key]

    def _candidates(self, style: int, code: bool) -> Iterator[Path]:
        styled, regular = ([family[each] for family in _FAMILIES] for each in (style, 0))
        names = (*(_FIXED if code else ()), *styled, *regular)
        yield from (self._files[name] for name in names if name in self._files)
        yield from (*self._own, *self._wider)

    def _load(self, path: Path) -> TTFont | None:
        if path not in self._loaded:
            self._loaded[path] = None
            with suppress(Exception):  # PostScript outlines, colour bitmaps, damage, or a licence against embedding
                pdfmetrics.registerFont(font := TTFont(f"font{len(self._loaded)}", str(path)))
                self._loaded[path] = font
        return self._loaded[path]
