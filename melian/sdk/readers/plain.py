"""Markdown and plain text."""

import re

from melian.sdk.readers import html
from melian.sdk.readers.blocks import Block, Document
from melian.sdk.text import decode_file

_HEADING = re.compile(
    r"#{1,6} (.+)|(.+)\n[-=~]{3,}|((?i:chapter|part|section|appendix) [\dIVXA-Z]+\b.*(?<![.,]))|([A-Z][A-Z\d ,'&-]{3,})"
)


def read(data: bytes) -> Document:
    blocks = []
    for paragraph in map(str.strip, re.split(r"\n[ \t]*\n|\f", decode_file(data))):
        heading = _HEADING.fullmatch(paragraph)
        blocks.append(Block(heading[heading.lastindex or 0], is_heading=True) if heading else Block(paragraph))
    return Document("", blocks)


def read_markdown(data: bytes) -> Document:
    from markdown_it import MarkdownIt

    text, title = decode_file(data), ""
    if head := re.match(r"(?s)---[ \t]*\n(\w[\w -]*:.{0,8000}?)\n---[ \t]*\n", text):
        named = re.search(r"(?mi)^title:(.*)", head[1])
        text, title = text[head.end() :], named[1].strip(" \"'") if named else ""
    if not title and (first := re.match(r"\s*(?:# (.+)|(.+)\n=+\n)", text)):
        title = re.sub(r"[*`]|#+$", "", first[1] or first[2])
    return Document(title, html.parsed(MarkdownIt("js-default").render(text)).blocks)
