"""Sentences about notes that need no model."""

import re
from typing import Any

from melian.sdk import Context
from melian_knowledge.plugin import plugin

_NOTE = (
    r"(?:(?:(?:quick|new) )?note(?: to (?:my)?self)?\s*(?::|\s[-–—]\s)|note (?:to (?:my)?self,?|(?:down )?that) "
    r"|(?:(?:make|take|add|save) a (?:quick |new )?note|(?:jot|note|write) (?:this )?down)"
    r"(?:\s*[:,]|\s[-–—]\s| that | saying (?:that )?)|(?:make|take) a note (?=to ))\s*(?P<text>\S.*)"
)
# What these stand for is in the conversation, which only the model has read.
_POINTS_ELSEWHERE = r"(?:it|this|that|down|one|(?:\w+ )?(?:down|for (?:me|later))|the above|to (?:my|the) .*)$"


@plugin.reflex("knowledge_save", "{said...}")  # the colon matters, and a sentence's own words would match without it
async def _save(ctx: Context, said: str) -> dict[str, Any] | None:
    found = re.match(_NOTE, said, re.I)
    return {"text": found["text"]} if found and not re.match(_POINTS_ELSEWHERE, found["text"], re.I) else None


@plugin.reflex(
    "knowledge_search",
    "(search|check|look in|look through) my notes (for|about) {query}",
    "(find|show [me]) my (note|notes) (on|about) {query}",
)
async def _search(ctx: Context, query: str) -> dict[str, Any] | None:
    return None if re.match(_POINTS_ELSEWHERE, query, re.I) else {"query": query}


@plugin.reflex("knowledge_list", "(list|show [me]) my [latest|recent] notes")
async def _list(ctx: Context) -> dict[str, Any] | None:
    return {}
