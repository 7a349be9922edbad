"""Playwright's accessibility tree as few words as will do, in pages."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias
from urllib.parse import urljoin, urlsplit

from melian.sdk.text import estimate_tokens, shorten
from melian_browser.held_requests import MASK, masked

Node: TypeAlias = dict[str, Any] | str

_FIELDS = {"textbox", "searchbox", "combobox", "spinbutton", "slider"}
_CONTROLS = {
    *_FIELDS,
    *("link", "button", "checkbox", "radio", "switch", "listbox", "option", "tab", "treeitem"),
    *("menuitem", "menuitemcheckbox", "menuitemradio"),
}
_PARTS = {"dialog", "alertdialog", "alert", "navigation", "main", "form", "search", "iframe"}
_STATES = ("checked", "selected", "pressed", "expanded", "disabled", "invalid")
_MOST_OPTIONS = 30
_LONGEST_URL = 300
_LONGEST_LINE = 400
_PIECES = re.compile(r" ?[A-Za-z](?:[aeiouy][a-z]{0,2}|[a-z][aeiouy][a-z]?|[a-z])?|[0-9]{1,3}| ?[!-~]|[\0-\x7f]")
_NO_WORD = re.compile(r"[A-Za-z0-9]{14,}")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")


@dataclass(frozen=True)
class Line:
    text: str
    link: str = ""


@dataclass(frozen=True)
class Outliner:
    url: str
    secrets: Collection[str]
    name_it: Callable[[str, str], str]
    """Takes Playwright's ref and the element's description, and gives the ref for the model."""

    def lines(self, nodes: Iterable[Node], base: str) -> Iterator[Line]:
        for node in nodes:
            if isinstance(node, str):
                yield from self._prose(node)
            else:
                yield from self._element(node, base)

    def _element(self, node: dict[str, Any], base: str) -> Iterator[Line]:
        role, children = node["role"], node.get("children", [])
        if role in _CONTROLS or (node.get("cursor") == "pointer" and "ref" in node):
            yield self._control(node, base)
            if role not in _FIELDS and (_has_control(children) or len(_words(node)) > 100):
                yield from self.lines([node.get("text", ""), *children], base)
        elif role == "heading" and not _has_control(children):
            yield from self._prose(f"{'#' * min(node.get('level', 2), 6)} {_words(node)}")
        elif role == "row" and not _has_control(children):
            yield from self._prose(" | ".join(map(_words, children)) or _words(node))
        elif role in _PARTS:
            if inside := list(self.lines([node.get("text", ""), *children], node.get("baseURI", base))):
                yield Line(f"<{role} {self._short(node.get('name', ''), 60)}".strip() + ">")
                yield from inside
                yield Line(f"</{role}>")
        elif children:
            yield from self.lines(children, base)
        elif words := _words(node):
            yield from self._prose(f"image: {words}" if role == "img" else words)

    def _control(self, node: dict[str, Any], base: str) -> Line:
        role = node["role"] if node["role"] in _CONTROLS else "clickable"
        name = _words(node)
        label = f'{role} "{self._short(name, 100)}"' if name else role
        parts = [label, f"[ref={self.name_it(node['ref'], label)}]" if "ref" in node else ""]
        parts += [state if node[state] is True else f"{state}={node[state]}" for state in _STATES if node.get(state)]
        if role in _FIELDS or (node["role"] == "generic" and node.get("name")):  # a labelled area may be an editor
            parts.append(self._value(node))
        link = self._link(node.get("url", "#"), base)
        same_site = link.startswith(origin := "{}://{}/".format(*urlsplit(self.url)))
        parts.append(link[len(origin) - 1 :] if same_site else link)
        return Line(" ".join(filter(None, parts)), link)

    def _value(self, node: dict[str, Any]) -> str:
        children = node.get("children", [])
        options = [child for child in children if isinstance(child, dict) and child["role"] == "option"]
        if options:
            chosen = ", ".join(_words(option) for option in options if option.get("selected"))
            names = " | ".join(_words(option) for option in options[:_MOST_OPTIONS])
            more = f" and {len(options) - _MOST_OPTIONS} more" if len(options) > _MOST_OPTIONS else ""
            return f"= {self._short(chosen, 60)} (of {self._short(names, 300)}{more})"
        value = node.get("text") or " ".join(map(_words, children))
        is_secret = any(value.split() == secret.split() for secret in self.secrets)
        return value and f"= {MASK if is_secret else self._short(value, 200)}"

    def _link(self, href: str, base: str) -> str:
        try:
            link = "" if href.startswith("#") else urljoin(base, href.strip()).replace(" ", "%20")
        except ValueError:
            return ""
        usable = link.startswith(("http://", "https://", "mailto:", "tel:")) and len(link) <= _LONGEST_URL
        return link if usable and masked(link, self.secrets) == link else ""

    def _prose(self, text: str) -> Iterator[Line]:
        text = " ".join(masked(text, self.secrets).split())
        for piece in re.findall(rf"\S.{{0,{_LONGEST_LINE}}}(?!\S)|\S{{1,{_LONGEST_LINE}}}", text):
            yield Line(piece.replace("[ref=", "[ref ="))  # a page's words must not pass for a control

    def _short(self, text: str, characters: int) -> str:
        return shorten(masked(text, self.secrets), characters).replace("[ref=", "[ref =")


def _words(node: Node) -> str:
    if isinstance(node, str):
        return node
    if node["role"] in _FIELDS:  # never its value, which may be a password
        return str(node.get("name") or node.get("placeholder", ""))
    return node.get("name") or node.get("text") or " ".join(filter(None, map(_words, node.get("children", []))))


def _has_control(nodes: Iterable[Node]) -> bool:
    return any(
        node["role"] in _CONTROLS or node.get("cursor") == "pointer" or _has_control(node.get("children", []))
        for node in nodes
        if isinstance(node, dict)
    )


def cost(text: str) -> int:
    """Refs, addresses and other scripts take more tokens than prose does, so this counts them high."""
    rare = sum(
        1 if letter < "\u0180" or "\u0430" <= letter <= "\u044f" else len(letter.encode(errors="replace"))
        for letter in _BEYOND_ASCII.findall(text)
    )
    noise = sum(len(run) // 3 for run in _NO_WORD.findall(text))
    return max(estimate_tokens(text), len(_PIECES.findall(text)) + rare + noise)


def paged(lines: Iterable[Line], first: int, others: int) -> list[list[Line]]:
    """`first` and `others` are how many tokens the first page and each later one may take."""
    pages: list[list[Line]] = [[]]
    room = first
    for line in lines:
        if (size := cost(line.text) + 1) > room:
            pages.append([])
            room = others
        pages[-1].append(line)
        room -= size
    return pages
