"""How similar a message is to each plugin and each tool, by their examples and keywords."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melian.agent.tools.registry import CORE, Registry
from melian.memory.embedding.embedder import Vector
from melian.memory.memory import Memory
from melian.memory.words import stems, words

CHAT = ""
"""Stands among the plugins and the tools for a message that needs none."""

_CHARACTERS_READ = 2_000
_WORDING_WEIGHT = 0.3
_FRAME_DISCOUNT = 0.08  # with no topic left in it, an example is a little like any short message
_KEYWORD_WEIGHT = 0.3
_NAME_WEIGHT = 0.12
_LONGEST_TERSE = 4  # words; without its name, "lights out" would say nothing
_FAIR_MATCH = 0.4
_BENEFIT_OF_THE_DOUBT = 0.15  # which a fair match has against small talk
_SMALL_TALK = (
    "hello",
    "hi there, how are you?",
    "good morning",
    "good night",
    "thanks a lot",
    "ok, great",
    "bye for now",
    "who are you?",
    "tell me a quick joke",
    "what time is it?",
    "which day is it today, again?",
    "write me a short poem",
    "what is the capital of Peru?",
    "what is my aunt's name?",
    "keep it short",
    "sorry, say that again",
    "no, that is wrong",
    "I had a long day",
    "I feel exhausted",
    "haha, good one",
    "yes, exactly",
    "whatever you like",
    "never mind, stop",
    "meaning what, exactly?",
    "that is amazing",
    "what is 12 times 7?",
    "explain how light travels through space",
    "how does the human brain work?",
)


@dataclass(frozen=True)
class Similarity:
    plugins: dict[str, float]
    tools: dict[str, float]
    called_for: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class _Phrase:
    text: str
    plugin: str = CHAT
    tool: str = CHAT

    @cached_property
    def stems(self) -> tuple[str, ...]:
        return tuple(stems(self.text))


class _Table:
    """The phrases, laid out so that a message is compared with all of them at once."""

    def __init__(self, phrases: list[_Phrase], vectors: Vector | None) -> None:
        self._phrases, self._vectors = phrases, vectors
        self._plugins = _Groups([[phrase.plugin] for phrase in phrases])
        self._tools = _Groups([[phrase.tool] if phrase.tool or not phrase.plugin else [] for phrase in phrases])
        self._discounts = np.array([_FRAME_DISCOUNT * bool(phrase.tool) for phrase in phrases])
        # Embeddings hear the topic and miss the small words, which are what make "I need to" a request.
        pairs = [_pairs(phrase.text) if phrase.tool else set() for phrase in phrases]
        self._worded = _places(pairs)
        self._shares = np.array([_WORDING_WEIGHT / max(len(own), 2) for own in pairs])

    def nearest(self, text: str, vector: Vector | None) -> Similarity:
        if self._vectors is not None and vector is not None and self._vectors.shape[1:] == vector.shape:
            scores = (self._vectors @ vector).astype(float)
        else:
            asked = stems(text)
            scores = np.array([_shared(asked, phrase.stems) for phrase in self._phrases], dtype=float)
        for pair in _pairs(text) & self._worded.keys():
            scores[self._worded[pair]] += self._shares[self._worded[pair]]
        return Similarity(self._plugins.best(scores - self._discounts), self._tools.best(scores))


class _Groups:
    """Phrases gathered under names."""

    def __init__(self, names: Sequence[Iterable[str]]) -> None:
        self._places = _places(names)
        self._order = np.array([*chain(*self._places.values())], dtype=int)
        self._starts = np.array([0, *accumulate(map(len, self._places.values()))][:-1], dtype=int)

    def best(self, scores: NDArray[np.float64]) -> dict[str, float]:
        highest = np.maximum.reduceat(np.maximum(scores[self._order], 0), self._starts)
        return dict(zip(self._places, highest.tolist(), strict=True))


def _places(names: Sequence[Iterable[str]]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, own in enumerate(names):
        for name in own:
            places.setdefault(name, []).append(place)
    return places


class Examples:
    def __init__(self, registry: Registry, memory: Memory) -> None:
        self._registry = registry
        self._memory = memory
        self._built_for: tuple[str, frozenset[str]] | None = None
        self._table = _Table([], None)

    def called_for(self, text: str) -> set[str]:
        """The plugins whose keywords are in the text, or that it asks for outright."""
        said = " ".join(words(text[:_CHARACTERS_READ]))
        return {name for name, each in self._registry.plugins.items() if _keywords(name, each.keywords).search(said)}

    async def similarity(self, text: str) -> Similarity:
        near, called_for, said = await self._nearest(text), self.called_for(text), words(text[:_CHARACTERS_READ])
        near.called_for.update(called_for)
        mentioned = {name for name in self._registry.plugins.keys() - called_for if _short(name) in said}
        # A name that its plugin left out of its keywords is a common word, so the rest of the message must decide.
        common = {_short(name) for name in mentioned if self._registry.plugins[name].keywords}
        if common and len(said) > _LONGEST_TERSE:
            rest = (await self._nearest(" ".join(word for word in said if word not in common))).plugins
            for name in near.plugins.keys() & rest.keys():
                near.plugins[name] = (min if name else max)(near.plugins[name], rest[name])
        for name in near.plugins.keys() & (called_for | mentioned):
            near.plugins[name] += _KEYWORD_WEIGHT if name in called_for else _NAME_WEIGHT * (_short(name) not in common)
        return near

    async def _nearest(self, text: str) -> Similarity:
        """By each one's nearest example."""
        await self._prepare()
        return self._table.nearest(text[:_CHARACTERS_READ], await self._memory.embedder.embed(text))

    async def _prepare(self) -> None:
        """Embed the plugins' examples, if the plugins or the embedder have changed."""
        wanted = self._memory.embedder.model, frozenset([*self._registry.plugins, *self._registry.tools])
        if wanted == self._built_for:
            return
        phrases = [_Phrase(text) for text in _SMALL_TALK]
        for name in self._registry.plugins.keys() - {CORE}:
            plugin = self._registry.plugins[name]
            phrases += [_Phrase(text, name) for text in (plugin.summary, *plugin.examples) if plugin.tools]
            for tool_name, tool in plugin.tools.items():
                description = self._registry.tools[tool_name].signature.description
                phrases += [_Phrase(text, name) for text in tool.examples]
                frames = [_frame(text, args) for text, args in tool.examples.items()]
                phrases += [_Phrase(text, name, tool_name) for text in (*frames, description or tool_name) if text]
        vectors = await self._memory.index.phrases([phrase.text for phrase in phrases])
        self._built_for, self._table = wanted, _Table(phrases, vectors)


def leaders(scores: dict[str, float], least: float, behind: float, most: int, insist: bool = False) -> list[str]:
    """The best, and those at most `behind` it. None if the message is clearly small talk, unless `insist`."""
    ranked = sorted((name for name in scores if name), key=lambda name: (-scores[name], name))[:most]
    best = scores[ranked[0]] if ranked else 0
    if scores.get(CHAT, 0) > best + (_BENEFIT_OF_THE_DOUBT if best >= _FAIR_MATCH else 0) and not insist:
        return []
    return [name for name in ranked if scores[name] >= max(least, best - behind)]


@cache
def _keywords(name: str, keywords: str) -> re.Pattern[str]:
    outright = [form.format(_short(name)) for form in ("use {}", "using {}", "via {}", "{} plugin", "{} tool")]
    patterns = [
        r"(?: \w+){0,3} ".join(" ".join(words(part)) for part in keyword.split("*"))
        for keyword in (*keywords.split(","), *outright)
        if words(keyword)
    ]
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?:e?s|e?d|ing)?\b")


def _short(name: str) -> str:
    """A plugin that another one mounts has that one's name before its own."""
    return name.split("_", 1)[-1]


def _pairs(text: str) -> set[str]:
    return {" ".join(pair) for pair in pairwise(words(text))}


def _frame(example: str, args: dict[str, Any]) -> str:
    """An example without its arguments: how the request is put, and not what it happened to be about."""
    for value in args.values():
        example = re.sub(rf"\b{re.escape(str(value))}\b", "", example, flags=re.I)
    return " ".join(example.split())


def _shared(asked: set[str], own: Sequence[str]) -> float:
    """Without an embedder, one word in common is enough to offer a plugin."""
    common = len(asked.intersection(own))
    return 0.3 + 0.7 * common / math.sqrt(len(asked) * len(own)) if common else 0.0
