"""HTML, Markdown and plain text, each as a title and blocks."""

import re
from html.parser import HTMLParser

from melian.sdk import ToolError
from melian.sdk.charsets import declared_in
from melian.sdk.text import decode, is_binary
from melian_library.passages import Block

Document = tuple[str, list[Block]]

_HEADING = re.compile(r"h[1-6]")
_BLOCK = re.compile(r"h[1-6]|p|div|li|tr|d[dt]|pre|blockquote|section|article|table|[uo]l|(fig)?caption|body|hr")
_UNREAD = ("script", "style", "template", "nav", "svg", "title")
_PLAIN_HEADING = re.compile(
    r"#{1,6} (.+)|(.+)\n[-=~]{3,}|((?i:chapter|part|section|appendix) [\dIVXA-Z]+\b.*(?<![.,]))|([A-Z][A-Z\d ,'&-]{3,})"
)


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.blocks = "", list[Block]()
        self._words, self._unread, self._tag = list[str](), "", ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if self._unread:
            return
        if tag in _UNREAD:
            self._unread = tag
        elif _BLOCK.fullmatch(tag):
            self.end_block(tag)
        elif tag == "br" or (tag in ("td", "th") and any(map(str.strip, self._words[-2:]))):
            self._words.append("\n" if tag == "br" else " | ")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unread:
            self._unread = ""
        elif not self._unread and _BLOCK.fullmatch(tag):
            self.end_block()

    def handle_data(self, data: str) -> None:
        if self._unread == "title":
            self.title += data
        elif not self._unread:
            self._words.append(data)

    def end_block(self, next_tag: str = "") -> None:
        if text := "".join(self._words).strip():
            is_heading = bool(_HEADING.fullmatch(self._tag))
            self.blocks.append(Block(text if self._tag == "pre" else " ".join(text.split()), is_heading))
        self._words, self._tag = [], next_tag


def html(data: bytes) -> Document:
    return _parsed(_decoded(data, declared_in(data)))


def markdown(data: bytes) -> Document:
    from markdown_it import MarkdownIt

    text, title = _decoded(data), ""
    if head := re.match(r"(?s)---[ \t]*\n(\w[\w -]*:.{0,8000}?)\n---[ \t]*\n", text):
        named = re.search(r"(?mi)^title:(.*)", head[1])
        text, title = text[head.end() :], named[1].strip(" \"'") if named else ""
    if not title and (first := re.match(r"\s*(?:# (.+)|(.+)\n=+\n)", text)):
        title = re.sub(r"[*`]|#+$", "", first[1] or first[2])
    return title, _parsed(MarkdownIt("js-default").render(text))[1]


def plain(data: bytes) -> Document:
    blocks = []
    for paragraph in map(str.strip, re.split(r"\n[ \t]*\n|\f", _decoded(data))):
        heading = _PLAIN_HEADING.fullmatch(paragraph)
        blocks.append(Block(heading[heading.lastindex or 0], is_heading=True) if heading else Block(paragraph))
    return "", blocks


def _decoded(data: bytes, charset: str | None = None) -> str:
    if is_binary(data):
        raise ToolError("It is not text. Save it again as UTF-8.")
    return decode(data, charset)


def _parsed(text: str) -> Document:
    page = _Page()
    page.feed(text)
    page.close()
    page.end_block()
    return page.title, page.blocks
