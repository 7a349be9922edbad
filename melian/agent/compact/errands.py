"""Reads a message for a compact model: as an answer to a question, a follow-up, or up to three errands."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from melian.agent.compact import ambiguity, arguments, phrasing, unfinished
from melian.agent.compact.shortlist import is_cued, shortlist
from melian.agent.compact.worklist import MOST_STEPS, Errand, Worklist, subject_of
from melian.agent.reflexes.matching import match_reflex
from melian.agent.selection.selector import Offer
from melian.agent.selection.similarity import Examples
from melian.agent.tools.registry import Registry, Tool
from melian.agent.turn import Turn, TurnContext
from melian.config.schema import Config
from melian.memory.words import asks_for_information
from melian.sdk import Clock, Effect
from melian.sdk.when import mentions_time

_NO_TOOL = "I have no tool for that, so I have not done it."
_LEFT = "All right, I have left it."
_LONGEST_READ = 1_000  # characters; a longer message is one errand
_LONGEST_TIME_ANSWER = 8  # words
_LONGEST_CHOICE = 2  # words
_MOST_FOR_A_FOLLOW_UP = 3
_MAKES_A_NEW_ONE = re.compile(r"(?:^|_)(?:add|create|insert|start|new)(?:_|$)")


@dataclass(frozen=True)
class Errands:
    _registry: Registry
    _examples: Examples
    _clock: Clock
    _config: Callable[[], Config]

    async def shortlist(self, context: TurnContext, offer: Offer) -> list[Tool]:
        """For the message as a whole."""
        briefed = {name for briefing in context.briefings.values() for name in briefing.plugins}
        only_cued = bool(offer.not_set_up)
        return await shortlist(self._examples, context.turn.text, offer.available, only_cued=only_cued, briefed=briefed)

    async def read(self, context: TurnContext, offer: Offer) -> Worklist:
        turn, now = context.turn, self._clock.now().astimezone(self._config().user.zone)
        likely = await self.shortlist(context, offer)
        # After a plugin's lookups the answer is in words, unless the message is plainly an errand.
        whole = Errand(turn.text, [tool for tool in likely if not turn.steps or is_cued(tool, turn.text)])
        if turn.origin != "owner" or turn.within or turn.attached or turn.marked or len(turn.text) > _LONGEST_READ:
            return Worklist([whole], now)
        tools = {tool.name: tool for tool in offer.available}
        if last := next((each for each in reversed(context.earlier) if each.origin == "owner"), None):
            if (unfinished.of(last).tool or ambiguity.waiting(last)) and phrasing.gives_up(turn.text):
                return Worklist([], now, reply=_LEFT)
            if errands := _after_a_choice(turn.text, last, tools):
                return Worklist(errands, now, may_ask=True)
            if errand := _answer(turn.text, last, tools, now) or await self._follow_up(turn.text, last, tools, now):
                return Worklist([errand], now, may_ask=True)
        if len(parts := self._parts(turn.text)) > 1:
            errands = [await self._errand(part, context, tools) for part in parts[:MOST_STEPS]]
            return Worklist([*errands, *map(Errand, parts[MOST_STEPS:])], now, may_ask=True)
        if not whole.shortlist and phrasing.needs_a_tool(turn.text):
            return Worklist([], now, reply=_NO_TOOL)
        return Worklist([whole], now, may_ask=True)

    def _parts(self, text: str) -> list[str]:
        """Each further part has to name what it is about, or it may only be more of the one before."""
        joins, parts, start = phrasing.joins(text), [], 0
        for place, join in enumerate(joins, 1):
            part = text[join.end() : joins[place].start() if place < len(joins) else None]
            if self._examples.called_for(part) or phrasing.is_about_what_is_kept(part):
                parts.append(text[start : join.start()])
                start = join.end()
        return [*parts, text[start:]]

    async def _errand(self, text: str, context: TurnContext, tools: dict[str, Tool]) -> Errand:
        call = (
            await match_reflex(self._registry.running_reflexes(), text, context.caller())
            if self._config().routing.reflexes
            else None
        )
        if call and call.name in tools:
            return Errand(text, tool=tools[call.name], args=call.args)
        return Errand(text, await shortlist(self._examples, text, list(tools.values())))

    async def _follow_up(self, text: str, last: Turn, tools: dict[str, Tool], now: datetime) -> Errand | None:
        """One such as "move it to Friday" is about what the last turn changed, and is for the same plugin."""
        changed = [call for call, result in last.finished_calls if result.changed and call.name in tools]
        if len(changed) != 1 or asks_for_information(text):
            return None
        used = tools[changed[0].name]
        subject = subject_of(used, changed[0].args)
        if not subject or not (spelled := phrasing.with_subject(text, subject)):
            return None
        if self._examples.called_for(text) - {used.plugin}:  # "remind me about it at 5"
            return Errand(spelled, await shortlist(self._examples, spelled, list(tools.values())), subject=subject)
        near, has_a_time = (await self._examples.similarity(text)).tools, arguments.find_time(text, now)[0]
        fitting = [
            tool
            for tool in tools.values()
            if tool.plugin == used.plugin
            and tool.declared.effect is not Effect.READ
            and (phrasing.wants_another(text) or not _MAKES_A_NEW_ONE.search(tool.name))
            and (arguments.time_parameter(tool) or not has_a_time)
        ]
        fitting.sort(key=lambda tool: -near.get(tool.name, 0))
        return Errand(spelled, fitting[:_MOST_FOR_A_FOLLOW_UP], subject=subject) if fitting else None


def _after_a_choice(text: str, last: Turn, tools: dict[str, Tool]) -> list[Errand]:
    """All that the last turn left open, with the first choice made. Whatever is still unsettled is asked again."""
    unsettled = ambiguity.waiting(last)
    if not unsettled or any(call.name not in tools for call, _ in unsettled):
        return []
    errands = [Errand(last.text, tool=tools[call.name], args=dict(call.args)) for call, _ in unsettled]
    if option := ambiguity.picked(text, unsettled[0][1]):
        errands[0].args |= option["args"]
    elif len(text.split()) > _LONGEST_CHOICE or not mentions_time(text) or asks_for_information(text):
        return []
    if (left := unfinished.of(last)).tool in tools:
        errands.append(Errand(last.text, tool=tools[left.tool], args=left.args))
    return errands


def _answer(text: str, last: Turn, tools: dict[str, Tool], now: datetime) -> Errand | None:
    """The call that the last turn left open, with this as its missing detail. None if the subject has changed."""
    left, said = unfinished.of(last), text.strip(" .!?")
    if not (tool := tools.get(left.tool)) or not (name := arguments.missing(tool, left.args)):
        return _by_number(said, last, tools)
    value: str | None = re.sub(r"^(?:to|about|it['’]s) ", "", said, flags=re.I)
    if name == arguments.time_parameter(tool):
        value = next((each for each in (said, f"at {said}") if arguments.is_a_time(each, now)), None)
        moved_on = phrasing.is_an_errand(text) or asks_for_information(text) or len(said.split()) > _LONGEST_TIME_ANSWER
        if not value and moved_on:
            return None
        value = value or arguments.find_time(said, now)[0]
    elif asks_for_information(text):
        return None
    return Errand(text, tool=tool, args=left.args | ({name: value} if value else {}), times_asked=left.times_asked)


def _by_number(said: str, last: Turn, tools: dict[str, Tool]) -> Errand | None:
    """A tool that cannot tell which of several is meant lists them by number."""
    number = re.fullmatch(r"(?:number |#)?(\d{1,9})", said, re.I)
    for call, result in last.finished_calls[-1:] if number else ():
        listed = number and result.status == "failed" and re.search(rf"[# ]{number[1]}\b", result.text)
        if number and listed and (tool := tools.get(call.name)) and (name := arguments.subject_parameter(tool)):
            return Errand(said, tool=tool, args=call.args | {name: number[1]})
    return None
