"""Markdown as HTML that is safe in the page: no raw HTML, no images, and links only where the text still has one."""

import asyncio
import re
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from starlette.requests import Request
from starlette.responses import Response

from melian.daemon.rpc.protocol import BadRequest
from melian.web.clients import json_body, json_response

_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
_ATTRIBUTES = {"a": {"href"}, "ol": {"start"}, "td": {"align"}, "th": {"align"}}
# The core has broken up each address that has no source, so one that is still whole may be a link.
_ADDRESS = re.compile(r"(https?://(?:[^\s<>\"()\[\]]|\([^\s<>\"()]{0,200}\))+(?<![.,;:!?'’”]))")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(re.match(r"https?://|mailto:", url.strip(), re.I))


def _link(address: str, words: str) -> str:
    return f'<a href="{escape(address)}">{escape(words)}</a>'


class _Renderer(RendererHTML):
    """Each method renders the tokens of its name."""

    def text(self, tokens: Any, place: int, options: Any, env: Any) -> str:
        parts = [tokens[place].content] if env.get("in link") else _ADDRESS.split(tokens[place].content)
        return "".join(_link(part, part) if odd % 2 else escape(part) for odd, part in enumerate(parts))

    def image(self, tokens: Any, place: int, options: Any, env: Any) -> str:
        words = f"[image: {tokens[place].content}]" if tokens[place].content else "[image]"
        return escape(words) if env.get("in link") else _link(tokens[place].attrs["src"], words)

    def link_open(self, tokens: Any, place: int, options: Any, env: Any) -> str:
        env["in link"] = tokens[place].nesting > 0
        return self.renderToken(tokens, place, options, env)

    def td_open(self, tokens: Any, place: int, options: Any, env: Any) -> str:
        """The page's policy allows no style attributes."""
        side = tokens[place].attrs.get("style", "").removeprefix("text-align:")
        return f'<{tokens[place].tag} align="{side}">' if side else f"<{tokens[place].tag}>"

    link_close, th_open = link_open, td_open


_parser = _Parser("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
_parser.enable(["strikethrough", "table"]).disable("reference")
_cleaner = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes=_ATTRIBUTES,
    url_schemes={"http", "https", "mailto"},
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render(text: str) -> str:
    return _cleaner.clean(_parser.render(text))


async def markdown(request: Request) -> Response:
    texts = (await json_body(request)).get("texts")
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise BadRequest('Send {"texts": ["some *Markdown*"]}.')
    return json_response(await asyncio.to_thread(lambda: [render(text) for text in texts]))
