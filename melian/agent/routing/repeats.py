"""Notices a question that is asked again within minutes, which means that the last answer would not do."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from melian.agent.turn import Turn, TurnContext
from melian.config.schema import Config, Tier
from melian.memory import sameness
from melian.memory.embedding.embedder import Embedder
from melian.memory.words import negative, words
from melian.models.ranking.melons import Melons
from melian.store import model_use
from melian.store.database import Store

_SAME_MEANING = 0.85
_SAME_WORDS = 0.7
_LARGEST_PENALTY = 5
_MOST_COMPARED = 6
_LONGEST = 2_000
_ASKS = re.compile(
    r"\W*(?:(?:can|could) you |please )*(?:wh(?:at|en|ere|o|ich|y)|how|explain|define)\b|.*\?\W*$", re.I | re.S
)
_COMMANDS = re.compile(
    r"\W*(?:\w+, )?(?:please|(?:can|could|would|will) (?:you|we))\b(?! (?:explain|define|tell me (?:wh|how)))", re.I
)
_POLLS = re.compile(r"\b(?:any(?:thing)? new|new (?:e-?mails?|mail|messages?|texts?)|(?:yet|now)\W*$)", re.I)
_SMALL_TALK = frozenset(
    """hi hello hey hiya yo good morning afternoon evening night melian there still here how are you doing is it going
    things what up new ok okay all right alright thanks and else more next then so why really time the today""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Repeat:
    count: int
    tier: Tier
    """The one that gave the last answer."""


def is_a_real_question(text: str) -> bool:
    """Not a command, a greeting, or a "what else?" or "any new mail?" that means something new each time."""
    return (
        len(text) <= _LONGEST
        and bool(_ASKS.match(text))
        and not _COMMANDS.match(text)
        and not _POLLS.search(text)
        and not set(words(text)) <= _SMALL_TALK
    )


@dataclass(frozen=True)
class RepeatDetector:
    _store: Store
    _embedder: Embedder
    _melons: Melons
    _config: Callable[[], Config]

    async def notice(self, context: TurnContext) -> Repeat | None:
        """Also takes melons from the model that gave the last answer, unless the turn is only being resumed."""
        turn, window = context.turn, timedelta(minutes=self._config().modes.repeat_minutes)
        if turn.attached or not is_a_real_question(turn.text):
            return None
        for earlier in reversed(context.earlier[-_MOST_COMPARED:]):
            if turn.time - earlier.time >= window or any(result.changed for result in earlier.results.values()):
                return None  # after a change, the same question has a new answer
            if _was_answered_by_a_model(earlier) and await self._same(turn.text, earlier.text):
                if (last := await self._store.run(model_use.routing, earlier.id)) is None:
                    return None
                repeats = last["repeats"] + 1
                if not turn.entries:
                    await self._melons.give(last["model"], last["kind"], -min(2 + repeats, _LARGEST_PENALTY))
                return Repeat(repeats, last["tier"])
        return None

    async def _same(self, one: str, other: str) -> bool:
        if words(one) == words(other) and _signs(one) == _signs(other):
            return True
        if (
            not is_a_real_question(other)
            or (sameness.numbers(one), negative(one), _signs(one))
            != (sameness.numbers(other), negative(other), _signs(other))
            or sameness.name_different_things(one, other)
            or len({_question_word(one), _question_word(other)} - {""}) > 1
        ):
            return False
        own, others = sameness.terms(one), sameness.terms(other)
        if own and len(own & others) / len(own | others) >= _SAME_WORDS:
            return True
        vectors = await self._embedder.embed_all([one, other]) if self._embedder.reads(one, other) else []
        return bool(vectors) and float(vectors[0] @ vectors[1]) >= _SAME_MEANING


def _was_answered_by_a_model(turn: Turn) -> bool:
    return turn.origin == "owner" and not turn.attached and any(entry.author == "model" for entry in turn.entries[-1:])


def _signs(text: str) -> list[str]:
    return re.findall(r"[+*/×^%]", text)


def _question_word(text: str) -> str:
    """ "When was she born?" is not "where was she born?". "What" and "which" can stand for any of them."""
    return next((word for word in words(text) if word in ("who", "when", "where", "why", "how")), "")
