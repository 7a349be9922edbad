"""Chooses the few tools that a turn is likely to need, so that the rest cost no tokens."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from melian.agent.forced_modes import FORCED
from melian.agent.selection.earlier_tools import Interest, carried, last_subject
from melian.agent.selection.similarity import CHAT, Examples, Similarity, leaders
from melian.agent.tools.registry import CORE, Registry, Tool
from melian.agent.turn import Turn, TurnContext
from melian.config.schema import Config
from melian.memory.words import stems
from melian.sdk import Effect

FIND_TOOLS = "find_tools"
READ_RESULT = "read_result"
ASK_USER = "ask_user"

_LIKELY = 0.26
_LIKELY_FOR_A_REMARK = 0.4
_LIKELY_FOR_A_CLAUSE = 0.4
_SURELY_MEANT = 0.55
_A_NEW_SUBJECT = 0.8
_WORTH_FINDING = 0.15
_BEHIND_THE_BEST = 0.25
_MOST_PLUGINS = 3
_MOST_CLAUSES = 3
_LARGEST_OFFERED_WHOLE = 12
_MOST_FROM_A_LARGE_PLUGIN = 6
_LONGEST_FOLLOW_UP = 8  # words
_REMARK = re.compile(
    r"(?!.*\b(?:need|want|please|must|should|ha(?:ve|s) to|would|can)\b)"
    r"(?:i|my|an?|the|s?he|we|they|it|that|you|your|(?:have|do|are) you|who|why)\b",
    re.I,
)
_POINTS_BACK = re.compile(
    r"\w\s+(?<!\bis )(?:it|them|those|instead)\b|\bmake that\b|\b(?:the \w+|that|this) ones?\b|\b(?:that|too)\W*$", re.I
)


@dataclass(frozen=True)
class Offer:
    """The tools for one step."""

    tools: list[Tool]
    wanted: set[str]
    """What `turn.plugins` becomes."""
    available: list[Tool]
    """All that the turn may use."""
    not_set_up: list[str]
    """Plugins that the message is surely meant for."""
    hint: str
    """Tells the owner how to set those up."""
    by_need: Callable[[], Iterable[Sequence[Tool]]]
    """`tools` in groups that belong together, the most needed first."""

    def within(self, tokens: int) -> list[Tool]:
        """As many of `tools` as fit, in their usual order. The core's are never left out."""
        if sum(tool.tokens for tool in self.tools) <= tokens:
            return self.tools
        kept = {tool.name: tool.tokens for tool in self.tools if tool.plugin == CORE}
        for group in self.by_need():
            more = kept | {tool.name: tool.tokens for tool in group}
            kept = more if sum(more.values()) <= tokens else kept
        return [tool for tool in self.tools if tool.name in kept]


@dataclass(frozen=True)
class Selector:
    _registry: Registry
    _examples: Examples
    _config: Callable[[], Config]

    async def offer(self, context: TurnContext) -> Offer:
        turn, config = context.turn, self._config()
        available = [
            tool for tool in self._registry.available(context.as_if_all_were_set_up) if context.may_use(tool.name)
        ]
        usable = {tool.plugin for tool in available}
        earlier = [Interest(each.time, each.plugins, self._used(each)) for each in context.earlier]
        before = subject.all if (subject := last_subject(earlier)) else set[str]()
        near = await self._examples.similarity(turn.text)
        follows = bool(before) and len(turn.text.split()) <= _LONGEST_FOLLOW_UP and _POINTS_BACK.search(turn.text)
        least = _A_NEW_SUBJECT if follows else _LIKELY_FOR_A_REMARK if _REMARK.match(turn.text[:300]) else _LIKELY
        again = turn.text in FORCED.values()  # a bare /verify has no subject of its own
        likely = [] if again else _likely(near, usable, least)
        # A lesser guess than a plugin that is there already is not worth the loss of the cached prompt.
        last = next((place for place, name in enumerate(likely) if name in before), len(likely))
        own = turn.plugins | self._wanted([*(near.called_for & usable), *likely[: last + 1]], near) | self._used(turn)
        own |= before if follows or again else await self._wanted_by_clauses(turn.text, usable)
        own |= self._with(_spelled_out(turn.text, available))
        found = list[str]()
        for call, _ in turn.finished_calls:
            if call.name == FIND_TOOLS:
                loaded = await self.load(str(call.args.get("query", "")))
                own |= self._with(loaded)
                found = [tool.name for tool in loaded]

        wanted = carried([*earlier, Interest(turn.time, own, set())])
        offer_all = config.tools.select == "all" or context.for_a_guest
        paged = any(result.paged for recent in context.turns for result in recent.results.values())
        paged = paged or any(READ_RESULT in recent.attached for recent in context.turns)
        acts = any(tool.declared.effect is Effect.ACT and (offer_all or _is_in(tool, wanted)) for tool in available)
        core = {FIND_TOOLS: not offer_all, READ_RESULT: paged, ASK_USER: acts}
        tools = [tool for tool in available if core.get(tool.name, offer_all or _is_in(tool, wanted))]

        pressing = {*found, *(call.name for call in turn.all_calls)}

        def need(tool: Tool) -> tuple[bool, bool, float]:
            return tool.name not in pressing, not _is_in(tool, own), -near.tools.get(tool.name, 0)

        missing = [] if follows else await self._missing(turn.text, near, usable)
        hints = [f"The {name} plugin is not set up. {self._registry.down[name]}" for name in missing]
        needs_a_hint = turn.origin == "owner" and not any(result.changed for result in turn.results.values())
        hint = "\n".join(hints) if needs_a_hint else ""
        return Offer(tools, own, available, missing, hint, lambda: map(self._group, sorted(tools, key=need)))

    async def find(self, query: str) -> list[str]:
        """The plugins that best fit what the model is looking for."""
        asked = stems(query)
        named = {name for name in self._registry.plugins if stems(name) <= asked} | self._examples.called_for(query)
        named |= {tool.plugin for tool in _spelled_out(query, self._registry.tools.values())}
        near = await self._examples.similarity(query)
        nearest = leaders(near.plugins, _WORTH_FINDING, _BEHIND_THE_BEST, 1 if named else 2, insist=True)
        return sorted({*named, *nearest} - {CORE})

    async def load(self, query: str) -> list[Tool]:
        """The tools that `find_tools` brings."""
        available = self._registry.available()
        wanted = self._wanted(await self.find(query), await self._examples.similarity(query))
        wanted |= self._with(_spelled_out(query, available))
        return [tool for tool in available if _is_in(tool, wanted)]

    async def _wanted_by_clauses(self, text: str, usable: set[str]) -> set[str]:
        wanted = set[str]()
        for clause in _clauses(text):
            if not self._examples.called_for(clause):  # a keyword has spoken for it, which saves an embedding
                near = await self._examples.similarity(clause)
                wanted |= self._wanted(_likely(near, usable, max(_LIKELY_FOR_A_CLAUSE, near.plugins[CHAT])), near)
        return wanted

    async def _missing(self, text: str, near: Similarity, usable: set[str]) -> list[str]:
        """Plugins that are surely meant and not set up, where no other is called for."""
        absent, missing = self._registry.not_set_up - usable, list[str]()
        parts = [part for part in _clauses(text) if absent and self._examples.called_for(part) & absent]
        for part in (text, *parts) if absent else ():
            if not self._examples.called_for(part) & usable:
                scores = near if part == text else await self._examples.similarity(part)
                best = leaders(scores.plugins, _SURELY_MEANT, 0, 1)
                missing += [name for name in best if name in absent and name not in missing]
        return missing

    def _wanted(self, plugins: Iterable[str], near: Similarity) -> set[str]:
        """All of a small plugin, and the likeliest tools of a large one."""
        tools = list[Tool]()
        for name in plugins:
            own = [tool for tool in self._registry.tools.values() if tool.plugin == name]
            tools += sorted(own, key=lambda tool: -near.tools.get(tool.name, 0))[:_MOST_FROM_A_LARGE_PLUGIN]
        return self._with(tools)

    def _used(self, turn: Turn) -> set[str]:
        """A reflex's turn has been offered nothing, so only its call tells what it was about."""
        known = self._registry.tools
        calls = turn.finished_calls if len(turn.entries) > 1 else ()
        return self._with(known[call.name] for call, _ in calls if call.name in known)

    def _with(self, tools: Iterable[Tool]) -> set[str]:
        """What to want, so as to have these tools and those that go with them."""
        wanted = set[str]()
        for tool in (tool for tool in tools if tool.plugin != CORE):
            small = len(self._registry.plugins[tool.plugin].tools) <= _LARGEST_OFFERED_WHOLE
            wanted |= {tool.plugin} if small else {f"{tool.plugin}/{each.name}" for each in self._group(tool)}
        return wanted

    def _group(self, tool: Tool) -> list[Tool]:
        """The tool, those declared with it, and those of its plugin that its description names."""
        plugin = self._registry.plugins[tool.plugin]
        names = {tool.name}.union(*(group for group in plugin.together if tool.name in group))
        mentioned = set(re.findall(r"\w+_\w+", tool.signature.description))
        return [self._registry.tools[name] for name in plugin.tools if name in names or _bare(name) in mentioned]


def _likely(near: Similarity, usable: set[str], least: float) -> list[str]:
    scores = {name: score for name, score in near.plugins.items() if name in usable or name == CHAT}
    return leaders(scores, least, _BEHIND_THE_BEST, _MOST_PLUGINS)


def _is_in(tool: Tool, wanted: Collection[str]) -> bool:
    return tool.plugin in wanted or f"{tool.plugin}/{tool.name}" in wanted


def _bare(name: str) -> str:
    """A server's tool, as its server calls it."""
    return name.rpartition("__")[2]


def _spelled_out(text: str, tools: Iterable[Tool]) -> list[Tool]:
    said = {word for word in re.findall(r"[\w-]+", text[:20_000]) if "_" in word}
    return [tool for tool in tools if tool.name in said or _bare(tool.name) in said] if said else []


def _clauses(text: str) -> list[str]:
    """Where a message asks for several things, each of them: together they would blur into none."""
    parts = [part for part in re.split(r"[.?!;\n]\s+|,?\s+(?:and|then)\s+", text[:600]) if len(part.split()) > 2]
    return parts[:_MOST_CLAUSES] if len(parts) > 1 else []
