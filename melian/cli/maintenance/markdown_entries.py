"""Cuts another assistant's Markdown into entries that each stand alone."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from melian.memory.archive import LONGEST_FACT

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?:[\w-]+:.*\n(?:[ \t-].*\n)*?)+?---[ \t]*$", re.M)
_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.M)
_LONGEST_LABEL = 100
_LABEL = re.compile(r"[^:]{1,60}:")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_BOLD = re.compile(r"(?<![\w*])\*\*(?=\S)(.{1,500}?)(?<=\S)\*\*")
# What the assistants' starter files say until someone fills them in: any file's paragraphs, and a form's lines.
_STARTER_PARAGRAPH = re.compile(r"\W*this file (?:stores important information|is automatically updated).*", re.I)
_PROMPT = re.compile(r"\([^()]*\)")
_UNFILLED = re.compile(
    r"\[ \].*|(?:[^:]{0,60}:)?\s*(?:[_*]?\([^()]*\)[_*]?)?|\w+ \.\.\."
    r"|\W*(?:this file is yours|edit this file|information about the user"
    r"|learn about the person|the more you know|fill this in|replace the example|store stable user|use one directive"
    r"|save this file at|begin each directive|keep only current directives|when a preference changes"
    r"|keep stable communication|\[agent workspace\]).*",
    re.I,
)


def separated(text: str) -> list[str]:
    """Hermes puts a § on a line of its own between entries."""
    return [" ".join(entry.split()) for entry in _SEPARATOR.split(text) if entry.strip()]


def pieces(entry: str) -> list[str]:
    return [entry] if len(entry) <= LONGEST_FACT else textwrap.wrap(entry, LONGEST_FACT)


@dataclass
class Outline:
    name: str = ""
    """The file's. A top heading that repeats it is a title, and labels nothing."""
    form: bool = False
    """The file starts as questions to fill in and boxes to tick."""
    headings: bool = True
    prompts: bool = False
    """The file starts with a prompt in brackets under each heading."""
    unfilled: list[str] = field(default_factory=list)
    """What `entries` left out as the starter file's own text."""

    def entries(self, text: str) -> list[str]:
        """Each paragraph, list item and table row, after the headings and the item that it stands under."""
        text = _SEPARATOR.sub("", _FRONT_MATTER.sub("", text.replace("\xa0", " ")))
        nodes = SyntaxTreeNode(MarkdownIt("commonmark").enable("table").disable("reference").parse(text)).children
        entries, above = list[str](), dict[str, str]()
        for node in nodes:
            if node.type == "heading":
                above = {tag: heading for tag, heading in above.items() if tag < node.tag}
                if not self.headings or (node.tag == "h1" and self.name and self.name.lower() in _text(node).lower()):
                    continue
                if not self.form and (_stands_alone(node) or len(_text(node)) > _LONGEST_LABEL):
                    entries += self._entry(_text(node), [*above.values()])
                above[node.tag] = _text(node)
            elif not _labels_a_list(node):
                label = [_text(before)] if (before := node.previous_sibling) and _labels_a_list(before) else []
                entries += self._within(node, [*above.values(), *label])
        return entries

    def _within(self, node: SyntaxTreeNode, labels: list[str]) -> Iterator[str]:
        if node.type in ("paragraph", "tr", "fence", "code_block", "html_block"):
            text = _row(node) if node.type == "tr" else _text(node)
            starter = node.type == "paragraph" and node.level == 0 and self._is_starter(node, text)
            if starter or (self.form and (_UNFILLED.fullmatch(text) or (node.type == "fence" and node.info == "md"))):
                self.unfilled += [text] if text and not _LABEL.fullmatch(text) else []
            else:
                yield from self._entry(text, labels)
        elif node.type == "list_item" and len(node.children) > 1 and node.children[0].type == "paragraph":
            if not _LABEL.fullmatch(label := _text(node.children[0])):
                yield from self._within(node.children[0], labels)
            for child in node.children[1:]:
                yield from self._within(child, [*labels, label])
        elif node.type != "thead" or not node.next_sibling:
            for child in node.children:
                yield from self._within(child, labels)

    def _is_starter(self, paragraph: SyntaxTreeNode, text: str) -> bool:
        first = (before := paragraph.previous_sibling) and before.type == "heading"
        return bool(_STARTER_PARAGRAPH.fullmatch(text) or (self.prompts and first and _PROMPT.fullmatch(text)))

    def _entry(self, text: str, labels: list[str]) -> list[str]:
        text = re.sub(r"^\[[xX]\] ", "", text) if self.form else text
        return [": ".join([*(label[:_LONGEST_LABEL].rstrip(":") for label in labels if label), text])] if text else []


def _stands_alone(heading: SyntaxTreeNode) -> bool:
    return (after := heading.next_sibling) is None or (after.type == "heading" and after.tag <= heading.tag)


def _labels_a_list(node: SyntaxTreeNode) -> bool:
    """As "Ana:" or "**Ana**" does, on a line of its own."""
    if node.type != "paragraph" or not node.next_sibling or not node.next_sibling.type.endswith("_list"):
        return False
    return bool(_LABEL.fullmatch(_text(node)) or re.fullmatch(r"\*\*[^*]{1,60}\*\*", node.children[0].content))


def _row(row: SyntaxTreeNode) -> str:
    """Each cell after its column's heading, which may be all that says whose it is."""
    if not row.parent or not (head := row.parent.previous_sibling):
        return _text(row)
    cells = zip(map(_text, head.children[0].children), map(_text, row.children), strict=True)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)


def _text(node: SyntaxTreeNode) -> str:
    if node.children and node.type != "inline":
        return "; ".join(filter(None, map(_text, node.children)))
    return _BOLD.sub(r"\1", " ".join(_COMMENT.sub("", node.content).split()))
