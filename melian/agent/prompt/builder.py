"""Assembles a request. What changes least comes first, since providers cache by prefix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from melian.agent.compact.phrasing import tells_news
from melian.agent.prompt import history
from melian.agent.prompt.images import MOST_IMAGES, Images, is_image
from melian.agent.prompt.memory_notes import notes
from melian.agent.prompt.personality import Personality
from melian.agent.selection.selector import Offer
from melian.agent.turn import TurnContext
from melian.config.schema import Backend, Config
from melian.memory.memory import Memory
from melian.memory.search.later import LATER_TOKENS
from melian.memory.words import asks_about_themselves
from melian.models.messages import IMAGE_TOKENS, Message, ModelError, Request
from melian.models.providers.transports import EMBEDDED_CONTEXT_TOKENS
from melian.models.routes import sees
from melian.sdk.host.clock import Clock
from melian.sdk.host.memory import Hit
from melian.sdk.text import estimate_tokens

_COMPACT_HISTORY_TOKENS = 700  # a small machine takes seconds for each hundred
_COMPACT_REPLY_TOKENS = 400
_COMPACT_TRAIT_TOKENS = 50
_COMPACT_RECALLED = 3
_NOTES_SHARE = 0.25
_TOOLS_SHARE = 0.75  # of the room that the message leaves


@dataclass(frozen=True)
class Recollection:
    """What memory holds for one model call."""

    core: dict[str, str]
    traits: list[str]
    few_traits: list[str]
    relevant: list[Hit]


def window(backend: Backend, config: Config) -> int:
    """How many tokens a prompt for this backend may have. A quarter of its own window is kept for the reply."""
    own = backend.context_tokens or (EMBEDDED_CONTEXT_TOKENS if backend.embedded else None)
    return min(config.router.max_context_tokens, own * 3 // 4) if own else config.router.max_context_tokens


class PromptBuilder:
    def __init__(
        self, personality: Personality, memory: Memory, sight: Images, clock: Clock, config: Callable[[], Config]
    ) -> None:
        self._personality = personality
        self._memory = memory
        self._sight = sight
        self._clock = clock
        self._config = config

    async def recollect(self, context: TurnContext, earlier: Recollection | None = None) -> Recollection:
        """Read afresh for each call, so that a new trait shapes the very next reply. The search is done once."""
        if context.for_a_guest:
            return Recollection({}, [], [], [])
        budget = self._config().memory.spirit_tokens
        traits, few = await self._memory.spirit.strongest(budget, min(budget, _COMPACT_TRAIT_TOKENS))
        relevant = earlier.relevant if earlier else await self._memory.relevant(context.turn.text)
        core = await self._memory.core.read()
        context.remembered = [*core.values(), *(each.text for hit in relevant for each in (hit, *hit.later))]
        context.personalised |= not self._memory.spirit.starting_traits.issuperset(traits)
        return Recollection(core, traits, few, relevant)

    def system(self, context: TurnContext, recollection: Recollection, *, compact: bool) -> Message:
        if context.for_a_guest:  # even the persona may have been rewritten to say who the owner is
            return Message("system", f"{self._personality.text('guest')}\n\n{self._personality.text('rules')}")
        user, traits = self._config().user, recollection.few_traits if compact else recollection.traits
        about = [f"The owner is {user.name}."] if user.name else []
        about += [f"Their interests: {', '.join(user.interests)}."] if user.interests else []
        parts = [
            self._personality.text("persona"),
            self._personality.text("compact" if compact else "rules"),
            _listed("Your traits:", traits) + "\nIf two clash, the later rules." * (len(traits) > 1),
            _listed("Core memory:", [f"{section}: {text}" for section, text in recollection.core.items()]),
            " ".join(about),
            context.summary and f"Earlier in this conversation:\n{context.summary}",
        ]
        return Message("system", "\n\n".join(filter(None, parts)))

    def request(
        self,
        context: TurnContext,
        recollection: Recollection,
        offer: Offer,
        backend: Backend,
        correction: Sequence[Message] = (),
        remarks: Sequence[str] = (),
    ) -> Request:
        """`remarks` are for this one call, so they go at the very end."""
        compact, limit = backend.compact, window(backend, self._config())
        system = self.system(context, recollection, compact=compact)
        last_words = "".join(f"\n[{remark}]" for remark in remarks)
        room = limit - system.tokens() - history.size(correction) - estimate_tokens(last_words)
        tools_room = int((room - history.size(self._present(context, 0, compact))) * _TOOLS_SHARE)
        tools = [] if compact else offer.within(tools_room)
        room -= sum(tool.tokens for tool in tools)
        images = min(sum(map(is_image, context.files)), MOST_IMAGES) if sees(backend) else 0
        room -= min(images * IMAGE_TOKENS, room // 2)
        question, *work = self._present(context, room, compact)
        if (room := room - history.size([question, *work])) < 0:
            key = (
                "router.max_context_tokens"
                if limit == self._config().router.max_context_tokens
                else "its context_tokens"
            )
            raise ModelError(
                f"this turn needs about {limit - room:,} tokens and there is room for {limit:,}. "
                f"Send less at a time, or raise {key} in config.toml"
            )
        notes_room = int(room * _NOTES_SHARE) if recollection.relevant else 0
        history_room = min(room - notes_room, _COMPACT_HISTORY_TOKENS) if compact else room - notes_room
        kept = history.latest_that_fit(context.earlier, history_room, compact=compact)
        shown = [] if compact else [turn.text for turn in kept]  # a weak model overlooks what is further up
        recalled = self._notes(recollection.relevant, [*shown, context.turn.text], notes_room, compact)
        if compact and not recalled and not context.turn.steps and asks_about_themselves(context.turn.text):
            # Without this it invents an answer. Said on every turn, it makes it deny its notes.
            question = replace(question, content=f"{question.content}\n[{self._personality.text('compact-no-notes')}]")
        if compact and recalled and any(hit.later for hit in recollection.relevant):
            question = replace(question, content=f"{question.content}\n[{self._personality.text('compact-later')}]")
        past = [message for turn in kept for message in history.finished(turn, compact=compact)]
        messages = [system, *past, replace(question, content=recalled + question.content), *work, *correction]
        messages[-1] = replace(messages[-1], content=messages[-1].content + last_words)
        messages = self._sight.shown(messages) if images else messages
        if compact:
            return Request(messages, max_tokens=_COMPACT_REPLY_TOKENS, temperature=0.2)
        return Request(messages, [tool.wire() for tool in tools])

    def _present(self, context: TurnContext, room: int, compact: bool) -> list[Message]:
        """The owner's message and this turn's work. Results and attachments are cut to fit; their own words never."""
        turn, now = context.turn, self._clock.now().astimezone(self._config().user.zone)
        preface = f"[Now: {now:%A} {now.day} {now:%B %Y, %H:%M %Z}]\n"
        if turn.within or turn.origin == "job":
            preface += f"[{self._personality.text('subtask' if turn.within else 'job')}]\n"
        preface += "".join(f"[{each.instructions}]\n" for each in context.briefings.values() if each.instructions)
        room -= Message("user", preface + turn.text).tokens() + 2
        attached = f"\n\n{history.cut(history.untrusted(turn.attached), room // 2)}" if turn.attached else ""
        work = history.squeezed(history.work(turn), room - estimate_tokens(attached))
        if compact:  # its template may have no place for calls and results
            shown = {result.call_id for result in turn.results.values() if result.ok or not tells_news(turn.text)}
            found = "".join(f"[Found: {message.content}]\n" for message in work if message.tool_call_id in shown)
            return [Message("user", found + preface + turn.text + attached, files=turn.images)]
        return [Message("user", preface + turn.text + attached, files=turn.images), *work]

    def _notes(self, relevant: list[Hit], seen: list[str], tokens: int, compact: bool) -> str:
        most, zone = self._config().memory.recalled, self._config().user.zone
        if compact:
            return notes(relevant, seen, min(most, _COMPACT_RECALLED), tokens, LATER_TOKENS // 2, zone)
        return notes(relevant, seen, most, tokens, LATER_TOKENS, zone)


def _listed(heading: str, items: Sequence[str]) -> str:
    return "\n- ".join([heading, *items]) if items else ""
