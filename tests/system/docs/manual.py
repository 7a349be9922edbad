"""The README and docs/, as parsed Markdown."""

from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

ROOT = Path(__file__).parents[3]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


@cache
def parsed(page):
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")))


def within(node, kind):
    return [each for each in node.walk() if each.type == kind]


def code_in(node):
    return [each.content for each in within(node, "code_inline")]


def words_of(node):
    return "".join(each.content for each in node.walk() if each.type in ("text", "code_inline"))


def tables(page):
    """Each as its headings and its rows of cells."""
    for table in within(parsed(page), "table"):
        head, *rows = (row.children for row in within(table, "tr"))
        yield [words_of(cell) for cell in head], rows
