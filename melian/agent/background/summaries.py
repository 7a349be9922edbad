"""Folds a long conversation's oldest turns into a summary. The turns themselves stay, and stay searchable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from melian.agent.prompt import history
from melian.agent.prompt.builder import window
from melian.agent.prompt.personality import Personality
from melian.agent.transcript import context_of
from melian.agent.turn import Turn, TurnContext
from melian.config.schema import Backend, Config
from melian.models.messages import Message, ModelError, Request
from melian.models.pool import Pool
from melian.sdk.text import estimate_tokens, first_tokens
from melian.store import conversations
from melian.store.database import Store

_SHARE_SUMMARISED = 2 / 3  # 20 of 30
_HISTORY_SHARE_OF_WINDOW = 0.45  # with the core set of tools, a longer history would lose turns unsummarised
_SUMMARY_SHARE_OF_WINDOW = 0.2
_REPLY_TOKENS = 2_000  # a reasoning model spends most of them before it writes
_COMPACT_REPLY_TOKENS = 350
_COMPACT_INPUT_TOKENS = 1_200


@dataclass(frozen=True)
class Summariser:
    _store: Store
    _pool: Pool
    _personality: Personality
    _config: Callable[[], Config]

    def needed(self, context: TurnContext) -> bool:
        answered = replace(context.turn, entries=[*context.turn.entries, *filter(None, [context.reply])])
        return context.turn.origin == "owner" and bool(self._oldest([*context.earlier, answered]))

    async def summarise(self, conversation: str) -> None:
        row = await self._store.run(conversations.get, conversation)
        if not (row and (oldest := self._oldest(await self._store.run(context_of, row)))):
            return
        completion = await self._pool.complete(
            lambda backend: self._request(row["summary"], oldest, backend), purpose="summary"
        )
        if completion.cut_off or not completion.text.strip():
            raise ModelError("the summary was empty or cut off")
        room = int(self._window() * _SUMMARY_SHARE_OF_WINDOW)
        summary = first_tokens(completion.text.strip(), room)
        await self._store.transaction(conversations.save_summary, row, summary, oldest[-1].id)

    def _oldest(self, turns: Sequence[Turn]) -> Sequence[Turn]:
        limits = self._config().router
        most = int(limits.summarise_past_turns * _SHARE_SUMMARISED)
        if len(turns) > limits.summarise_past_turns:
            return turns[: max(most, len(turns) - limits.summarise_past_turns)]
        size = sum(history.size(history.finished(turn)) for turn in turns)
        if size > self._window() * _HISTORY_SHARE_OF_WINDOW:
            return turns[: min(most, int(len(turns) * _SHARE_SUMMARISED))]
        return []

    def _window(self) -> int:
        """Turns that no model has room for are summarised, or they would just drop out of the prompt."""
        config = self._config()
        backends = [backend for tier in config.models.by_tier().values() for backend in tier]
        return max(config.router.max_context_tokens if each.embedded else window(each, config) for each in backends)

    def _request(self, earlier: str, turns: Sequence[Turn], backend: Backend) -> Request:
        instructions = Message("system", self._personality.text("summarise"))
        # A summary outlives the mark, so it is made without anything that is marked.
        lines = [f"Earlier summary: {earlier}"] if earlier else []
        for turn in turns:
            lines += [f"Owner: {turn.text}"] if turn.text and not turn.marked else []
            replies = [entry.message for entry in turn.own_entries if not entry.marked and entry.result is None]
            lines += [f"Assistant: {reply.content}" for reply in replies if reply.content]
        room = window(backend, self._config()) - instructions.tokens() - len(lines) - 8
        text = "\n".join(_sharing(lines, min(room, _COMPACT_INPUT_TOKENS) if backend.compact else room)) or "(Nothing.)"
        most = _COMPACT_REPLY_TOKENS if backend.compact else _REPLY_TOKENS
        return Request([instructions, Message("user", text)], max_tokens=most)


def _sharing(lines: list[str], tokens: int) -> list[str]:
    """The lines within `tokens`, the longest giving way first."""
    share = max(tokens, 0)
    for place, size in enumerate(sorted(map(estimate_tokens, lines))):
        if size > (share := max(tokens, 0) // (len(lines) - place)):
            break
        tokens -= size
    return [first_tokens(line, share) for line in lines]
