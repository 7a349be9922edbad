"""Draws facts and traits from what the owner said in passing. The model sees their words and nothing else."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from melian.agent.prompt.builder import window
from melian.agent.prompt.personality import Personality
from melian.config.schema import Backend, Config
from melian.memory.archive import LONGEST_FACT
from melian.memory.facts import same_words
from melian.memory.memory import Memory
from melian.memory.sameness import numbers
from melian.memory.spirit import LONGEST_TRAIT
from melian.memory.withdrawn import was_withdrawn
from melian.memory.words import asks_to_forget, content_words, is_question, share_held, stems, words
from melian.models.messages import Completion, Message, ModelError, Request, object_schema
from melian.models.pool import Pool
from melian.models.routes import routes
from melian.sdk import Connection, Hit, Row
from melian.sdk.language.guessing import is_foreign
from melian.sdk.text import estimate_tokens, first_tokens, shorten
from melian.store import conversations
from melian.store.database import Store

Write = Callable[[Connection], object]

_MOST_FACTS = 30
_MOST_COMPACT_FACTS = 5
_MOST_TRAITS = 3
_MESSAGE_TOKENS = 400
_INPUT_TOKENS = 3_000
MOST_KNOWN = 30
_KNOWN_TOKENS = 700
_GROUNDED = 0.6  # the share of a fact's words that the owner must have used
_PERSONAL = re.compile(r"\b(i|im|my|me|mine|we|our|us)\b", re.I)
_ABOUT_THE_OWNER = re.compile(r"(I|My)\b(?! (prefer|want|like))", re.I)
_ABOUT_MANNER = re.compile(
    r"\b(you|your|repl(y|ies)|answers?|responses?|tone|emojis?|call me|prefer|always|never|stop"
    r"|be (more|less)|keep it)\b",
    re.I,
)


@dataclass(frozen=True)
class _Said:
    turn: int
    time: float
    text: str


@dataclass(frozen=True)
class Learner:
    _store: Store
    _pool: Pool
    _memory: Memory
    _personality: Personality
    _config: Callable[[], Config]

    async def learn(self, conversation: Row) -> None:
        """One call, whose results commit together with the cursor."""
        through, said = await self._new_words(conversation)
        writes: list[Write] = []
        if said:
            known = await self._known(said)
            completion = await self._pool.complete(lambda b: self._request(said, known, b), purpose="learning")
            facts, traits = _lessons(completion)
            writes = [*await self._facts(facts, said, known), *await self._traits(traits, said)]

        def commit(db: Connection) -> None:
            for write in writes:
                write(db)
            conversations.note_learned(db, conversation["id"], through)

        await self._store.transaction(commit)
        self._memory.index.wake()

    async def _new_words(self, conversation: Row) -> tuple[int, list[_Said]]:
        """As many of the owner's unread messages as fit one call, and the last turn that this covers."""
        config = self._config()
        backend = routes(config, "light")[0].backend
        rows = await self._store.run(conversations.to_learn_from, conversation, not backend.compact)
        room, said = min(_INPUT_TOKENS, window(backend, config) // 2), list[_Said]()
        for row in rows:
            text = first_tokens(row["text"], _MESSAGE_TOKENS)
            # A small model makes up an answer to a question, and gives that as a fact.
            if _worth_a_call(text) and not asks_to_forget(text) and not (backend.compact and is_question(text)):
                if (room := room - estimate_tokens(text)) < 0 and said:
                    return row["id"] - 1, said
                said.append(_Said(row["id"], row["time"], text))
        return conversation["last_turn"], said

    async def _known(self, said: Sequence[_Said]) -> list[Hit]:
        """The facts nearest to each message, taken in turn."""
        near = [await self._memory.facts_near(each.text, MOST_KNOWN) for each in said]
        return list({hit.id: hit for hits in zip_longest(*near) for hit in hits if hit}.values())[:MOST_KNOWN]

    async def _facts(self, facts: dict[str, list[int]], said: Sequence[_Said], known: Sequence[Hit]) -> list[Write]:
        name, found = stems(self._config().user.name), []
        theirs = "\n".join([self._config().user.name, *(each.text for each in said)])
        figures = numbers("\n".join(each.text for each in said))
        for fact, about in facts.items():
            own, source = stems(fact), _source(fact, said)
            if not own or fact.endswith(("?", "\uff1f")) or share_held(fact, theirs) < _GROUNDED:
                continue
            if not numbers(fact) <= figures:
                continue
            # A model that copies "my son is Tom" from what is known, on hearing of Jack, would make it the latest.
            if await self._memory.archive.find(fact) and not own <= stems(source.text) | name:
                continue
            if not await self._was_withdrawn("fact", fact, source):
                found.append((source, fact, [hit.entry for hit in known if hit.entry in about]))
        return [
            partial(self._memory.archive.learn, text=fact, told=source.time, turn=source.turn, about=about)
            for source, fact, about in sorted(found[:_MOST_FACTS], key=lambda each: each[0].turn)
        ]

    async def _traits(self, traits: Sequence[tuple[str, str]], said: Sequence[_Said]) -> list[Write]:
        writes: list[Write] = []
        about_manner = any(_ABOUT_MANNER.search(each.text) or is_foreign(each.text) for each in said)
        for trait, category in sorted(traits[:_MOST_TRAITS], key=lambda each: _source(each[0], said).turn):
            source = _source(trait, said)
            if (
                about_manner
                and share_held(trait, source.text)
                and not _ABOUT_THE_OWNER.match(trait)
                and not await self._was_withdrawn("trait", trait, source)
            ):
                writes.append(await self._memory.spirit.prepare(trait, category, source.time))
        return writes

    async def _was_withdrawn(self, kind: str, lesson: str, source: _Said) -> bool:
        return await was_withdrawn(self._store, self._memory.embedder, kind, lesson, source.turn, source.text)

    def _request(self, said: Sequence[_Said], known: Sequence[Hit], backend: Backend) -> Request:
        categories = list(self._memory.spirit.categories)
        instructions = self._personality.text("learn", categories=", ".join(categories))
        theirs = Message("user", "\n".join(each.text for each in said))
        if not backend.compact:
            if listed := _numbered(known, min(_KNOWN_TOKENS, window(backend, self._config()) // 4)):
                instructions += f"\n{self._personality.text('learn-known', facts=listed)}"
            return Request([Message("system", instructions), theirs], max_tokens=2_000)
        trait = object_schema({"trait": {"type": "string"}, "category": {"enum": categories}})
        schema = object_schema(
            {
                "facts": {"type": "array", "items": {"type": "string"}, "maxItems": _MOST_COMPACT_FACTS},
                "traits": {"type": "array", "items": trait, "maxItems": 1},
            }
        )
        return Request([Message("system", instructions), theirs], schema=schema, max_tokens=400, temperature=0)


def _worth_a_call(text: str) -> bool:
    """Greetings and bare questions cost nothing."""
    if is_foreign(text):
        return len(words(text)) >= 3 and len(content_words(text)) >= (4 if is_question(text) else 1)
    telling = len(content_words(text)) >= 4 or not text.rstrip().endswith("?")
    return telling and len(content_words(text)) >= (2 if _PERSONAL.search(text) or _ABOUT_MANNER.search(text) else 4)


def _source(lesson: str, said: Sequence[_Said]) -> _Said:
    """The message that has most of its words. Of equals, the last that does more than ask."""
    own = stems(lesson)
    return max(said, key=lambda each: (len(own & stems(each.text)), not is_question(each.text), each.turn))


def _numbered(known: Sequence[Hit], tokens: int) -> str:
    lines = []
    for hit in known:
        if (tokens := tokens - estimate_tokens(line := f"{hit.id}. {shorten(hit.text, 200)}")) >= 0:
            lines.append((hit.time, line))
    return "\n".join(line for _, line in sorted(lines))


def _lessons(completion: Completion) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
    """Each fact with the numbers of those that it is about, and the traits with their categories."""
    text = completion.text
    try:
        found = json.loads(text[text.index("{") : text.rindex("}") + 1])
        given = [each if isinstance(each, dict) else {"fact": each} for each in found.get("facts") or []]
        traits = [(each["trait"], each.get("category") or "tone") for each in found.get("traits") or []]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ModelError("its answer was not the JSON asked for") from error
    if completion.cut_off:
        raise ModelError("its answer was cut off")
    facts = {
        each["fact"].strip(): [int(number) for number in re.findall(r"\d{1,18}", str(each.get("about")))]
        for each in given
        if _fits(each.get("fact"), LONGEST_FACT)
    }
    sound = [(trait, category) for trait, category in traits if _fits(trait, LONGEST_TRAIT) and _fits(category, 40)]
    return facts, list({same_words(trait): (trait, category) for trait, category in sound}.values())


def _fits(value: object, longest: int) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= longest
