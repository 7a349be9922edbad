"""What kind of request a message is: by patterns, then by meaning, and only in real doubt by the light model."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import structlog

from melian.agent.prompt.personality import Personality
from melian.agent.routing.intent_patterns import EXAMPLES, KINDS, PATTERNS
from melian.agent.turn import Kind
from melian.config.schema import Backend, Config
from melian.memory.embedding.embedder import Vector
from melian.memory.memory import Memory
from melian.models.messages import Message, Request, object_schema
from melian.models.pool import Pool
from melian.models.routes import routes
from melian.models.spending.allowance import Allowance
from melian.sdk import MelianError
from melian.sdk.text import first_tokens

Source = Literal["pattern", "meaning", "model", "owner", "default"]
_HALF_BY_MEANING = 0.45
_READ_CHARACTERS = 1_000  # at each end; the request in a long message stands before or after what was pasted
_READ_TOKENS = 300
_PHRASES = [(kind, text) for kind, texts in EXAMPLES.items() for text in texts]

log = structlog.get_logger()


@dataclass(frozen=True)
class Intent:
    kind: Kind = "quick"
    confidence: float = 0.0
    decided_by: Source = "default"


def by_pattern(text: str) -> Intent:
    ends = text if len(text) <= 2 * _READ_CHARACTERS else f"{text[:_READ_CHARACTERS]}\n{text[-_READ_CHARACTERS:]}"
    ends = re.sub(r"[^\S\n]+", " ", ends.replace("’", "'"))
    found = [Intent(kind, confidence, "pattern") for kind, confidence, pattern in PATTERNS if pattern.search(ends)]
    return min(found, key=lambda intent: (-intent.confidence, KINDS.index(intent.kind)), default=Intent())


class Intents:
    def __init__(self, memory: Memory, pool: Pool, personality: Personality, config: Callable[[], Config]) -> None:
        self._memory = memory
        self._pool = pool
        self._personality = personality
        self._config = config
        self._examples: tuple[str, Vector | None] = "", None

    async def of(self, text: str, allowance: Allowance | None) -> Intent:
        """With no allowance, no model is asked."""
        settings, pattern = self._config().modes, by_pattern(text)
        if pattern.confidence >= settings.pattern_confidence:
            return pattern
        meaning = await self._by_meaning(text)
        sure = meaning.confidence >= settings.meaning_confidence
        if sure and (not pattern.confidence or meaning.kind == pattern.kind):
            return meaning
        if not pattern.confidence or meaning.confidence < _HALF_BY_MEANING or meaning.kind == "quick":
            return Intent()
        return (await self._by_model(text, allowance) if allowance else None) or pattern

    async def _by_meaning(self, text: str) -> Intent:
        if (model := self._memory.embedder.model) != self._examples[0]:
            self._examples = model, await self._memory.index.phrases([phrase for _, phrase in _PHRASES])
        examples, vector = self._examples[1], await self._memory.embedder.embed(text)
        if examples is None or vector is None or examples.shape[1:] != vector.shape:
            return Intent()
        scores = examples @ vector
        return Intent(_PHRASES[int(scores.argmax())][0], float(scores.max()), "meaning")

    async def _by_model(self, text: str, allowance: Allowance) -> Intent | None:
        def build(backend: Backend) -> Request:
            asked = [
                Message("system", self._personality.text("intent")),
                Message("user", first_tokens(text, _READ_TOKENS)),
            ]
            return Request(asked, schema=object_schema({"kind": {"enum": list(KINDS)}}) if backend.compact else None)

        options = self._pool.ranking.ranked(routes(self._config(), "light"), "intent")[:1]
        try:
            _, said = await self._pool.answer(options, build, allowance, purpose="intent", keeping=1)
        except MelianError as error:
            log.warning("intent_not_classified", error=str(error))
            return None
        named = [kind for kind in KINDS if re.search(rf"\b{kind}\b", said.text, re.I)]
        return Intent(named[0], 1.0, "model") if len(named) == 1 else None
