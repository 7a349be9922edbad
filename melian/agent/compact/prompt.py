"""The prompt for a compact model's answer in words: short, with no tools, and with nothing in it to copy."""

from collections.abc import Sequence
from dataclasses import replace

from melian.agent.compact.phrasing import tells_news
from melian.agent.prompt import history
from melian.agent.prompt.builder import PromptBuilder, Recollection
from melian.agent.prompt.memory_notes import notes
from melian.agent.turn import Turn, TurnContext
from melian.memory.search.later import LATER_TOKENS
from melian.memory.words import asks_about_themselves
from melian.models.messages import Message
from melian.sdk import Hit

_HISTORY_TOKENS = 700  # a small machine takes seconds for each hundred
_MOST_RECALLED = 3


class CompactPromptBuilder(PromptBuilder):
    _rules = "compact"

    def system(self, context: TurnContext, recollection: Recollection, plugins: str = "") -> Message:
        """Without the lines about plugins, since it has no tools to load."""
        return super().system(context, replace(recollection, traits=recollection.few_traits))

    def _present(self, context: TurnContext, room: int) -> list[Message]:
        """All in one message, since its template may have no place for calls and results."""
        turn, (question, *work) = context.turn, super()._present(context, room)
        shown = {result.call_id for result in turn.results.values() if result.ok or not tells_news(turn.text)}
        found = "".join(f"[Found: {message.content}]\n" for message in work if message.tool_call_id in shown)
        return [replace(question, content=found + question.content)]

    def _past(self, earlier: Sequence[Turn], room: int) -> tuple[list[Turn], list[Message]]:
        kept = history.latest_that_fit(earlier, min(room, _HISTORY_TOKENS), _only_talk)
        return kept, [message for turn in kept for message in _only_talk(turn)]

    def _with_notes(self, question: str, turn: Turn, relevant: list[Hit], kept: list[Turn], room: int) -> str:
        """Even of what `kept` holds, since a weak model overlooks what is further up."""
        config = self._config()
        most = min(config.memory.recalled, _MOST_RECALLED)
        recalled = notes(relevant, [turn.text], most, room, LATER_TOKENS // 2, config.user.zone)
        if not recalled and not turn.steps and asks_about_themselves(turn.text):
            # Without this it invents an answer. Said on every turn, it makes it deny its notes.
            question += f"\n[{self._personality.text('compact-no-notes')}]"
        if recalled and any(hit.later for hit in relevant):
            question += f"\n[{self._personality.text('compact-later')}]"
        return recalled + question


def _only_talk(turn: Turn) -> list[Message]:
    """A weak model copies what it sees: given receipts and errors, it writes its own."""
    by_code = turn.steps or turn.origin == "notice" or any(entry.author == "code" for entry in turn.entries)
    return [] if by_code else history.finished(turn)
