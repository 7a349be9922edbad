"""Whether a question is about something that the owner has told Melian. It only ever spares a lookup."""

import re
from collections.abc import Sequence

from melian.sdk import Memory
from melian.sdk.text import plain_words

_SEARCHED = 5
_READ_CHARACTERS = 5_000
_ROOT = 5  # letters, so that "allergy" meets "allergic"
_COMMON = {"about", "after", "again", "could", "every", "owner", "shoul", "their", "there", "these", "which", "would"}


async def remembered(memory: Memory, question: str) -> list[str]:
    facts, messages = await memory.archive.search(question, _SEARCHED), await memory.recall.search(question, _SEARCHED)
    told = [hit for hit in messages if hit.speaker in ("", "owner") and hit.text not in question]
    return [*(await memory.core.read()).values(), *(hit.text for hit in (*facts, *told))]


def about(question: str, texts: Sequence[str]) -> list[str]:
    """The statements that share a long word with the question."""
    subject = _roots(question)
    sentences = (each for text in texts for each in re.split(r"(?<=[.!?])\s+|\n", text[:_READ_CHARACTERS]))
    return [each for each in sentences if not each.endswith("?") and subject & _roots(each)]


def answers(question: str, reply: str, texts: Sequence[str]) -> bool:
    """Whether the reply takes a figure or a long word from such a statement."""
    new = (_roots(reply) | _figures(reply)) - _roots(question) - _figures(question)
    return any(new & (_roots(each) | _figures(each)) for each in about(question, texts))


def _roots(text: str) -> set[str]:
    return {word[:_ROOT] for word in plain_words(text) if len(word) >= _ROOT} - _COMMON


def _figures(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))
