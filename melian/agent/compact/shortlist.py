"""The few tools from which a model with the compact profile chooses."""

import re
from collections.abc import Collection

from melian.agent.selection.similarity import CHAT, Examples, leaders
from melian.agent.tools.registry import Tool
from melian.memory.words import asks_for_information
from melian.sdk import Effect

_LIKELY = 0.4
_BEHIND_THE_BEST = 0.2
_MOST_TOOLS = 3
_OPENING_WORDS = 5
_BRIEFING_WEIGHT = 0.5
_LONGEST_CUED = 300  # characters
_NO_PLAIN_REQUEST = re.compile(
    r"\b(?:help|advice|ideas?|explain|suggest)\b|[,.;:]\s+(?:what|how|why|which|any)\b"
    r"|^(?:is|are|was|were|did|does|has|(?:do|have) (?:i|you|we)|why|how|what|when|where|which|who|should|if)\b"
    r"|\b(?:don['’]?t|do not|never) (?!forget|let|need|want|mind)",
    re.I,
)


def is_cued(tool: Tool, text: str) -> bool:
    """Only a short message that asks no question and forbids nothing can be judged by its wording."""
    if not tool.declared.cues or len(text) > _LONGEST_CUED or _NO_PLAIN_REQUEST.search(text):
        return False
    return bool(re.search(tool.declared.cues, " ".join(text.replace("’", "'").split()), re.I))


async def shortlist(
    examples: Examples, text: str, available: list[Tool], *, only_cued: bool = False, briefed: Collection[str] = ()
) -> list[Tool]:
    """The likeliest first. For a question, a plugin that a briefing names is favoured."""
    # A weak model would turn "how do I boil an egg?" into an errand.
    only_reads = asks_for_information(text)
    tools = {tool.name: tool for tool in available if not only_reads or tool.declared.effect is Effect.READ}
    # A long object drowns out the verb, so the first few words get a say of their own.
    opening = " ".join(text.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS])
    by_whole, by_opening = (await examples.similarity(text)).tools, (await examples.similarity(opening)).tools
    scores = {
        name: max(near, (near + by_opening.get(name, 0)) / 2)
        for name, near in by_whole.items()
        if (name in tools or name == CHAT) and not only_cued
    }
    if cued := [name for name, tool in tools.items() if is_cued(tool, text)]:
        return [tools[name] for name in sorted(cued, key=lambda name: -scores.get(name, 0))[:_MOST_TOOLS]]
    for name, tool in tools.items():
        if only_reads and tool.plugin in briefed:
            scores[name] = max(scores.get(name, 0), _LIKELY - _BEHIND_THE_BEST) + _BRIEFING_WEIGHT
    return [tools[name] for name in leaders(scores, _LIKELY, _BEHIND_THE_BEST, _MOST_TOOLS)]
