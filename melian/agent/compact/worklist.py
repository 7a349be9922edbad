"""The errands in one message, as a compact model and code work through them, and what they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from melian.agent.compact import arguments, phrasing, tool_choice
from melian.agent.compact.unfinished import Unfinished
from melian.agent.tools.registry import Tool
from melian.models.messages import Completion, ToolCall, new_call_id
from melian.sdk.text import shorten

MOST_STEPS = 3
_MOST_QUESTIONS = 2


@dataclass
class Errand:
    """With a `shortlist` it waits for the model. After that it has a `tool`, or has come to nothing."""

    text: str
    shortlist: Sequence[Tool] = ()
    tool: Tool | None = None
    args: dict[str, Any] = field(default_factory=dict)
    subject: str = ""
    """What its "it" stands for."""
    times_asked: int = 0


@dataclass
class Worklist:
    errands: list[Errand]
    now: datetime
    may_ask: bool = False
    reply: str = ""
    """Code's own, where there is nothing to do."""

    @property
    def waiting(self) -> Errand | None:
        return next((errand for errand in self.errands if errand.shortlist), None)

    @property
    def settled(self) -> bool:
        """Whether code has the answer, so that the model is not asked for words."""
        return not self.waiting and bool(self.reply or any(errand.tool for errand in self.errands))

    def take(self, errand: Errand, completion: Completion) -> bool:
        """Whether the model's answer was sound."""
        shortlist, errand.shortlist = errand.shortlist, ()
        try:
            chosen = tool_choice.choice(completion, shortlist)
        except tool_choice.Unreadable:
            return False
        if chosen is None:
            return not phrasing.is_an_errand(errand.text)
        tool, args = chosen[0], arguments.grounded(*chosen, errand.text, self.now)
        if name := arguments.subject_parameter(tool):
            if errand.subject:
                args[name] = errand.subject
            elif name not in args and (before := self._subject_before(errand)):
                args[name] = before  # "add milk and remind me at 5"
        lacking = arguments.missing(tool, args)
        if lacking and not (self.may_ask and (args or phrasing.is_an_errand(errand.text))):
            return False
        errand.tool, errand.args = tool, args
        return True

    def outcome(self) -> tuple[list[ToolCall], Unfinished]:
        """The calls to make, and what to say or ask about the rest. One question is asked at a time."""
        calls, remarks, open_one = [], [self.reply], None
        for errand in self.errands:
            if errand.tool and not arguments.missing(errand.tool, errand.args):
                calls.append(ToolCall(new_call_id(), errand.tool.name, errand.args))
            elif errand.times_asked >= _MOST_QUESTIONS:
                remarks.append("I still do not have all that I need, so I have not done it. Ask again in one sentence.")
            elif errand.tool and not open_one:
                open_one = errand
            else:
                remarks.append(f"I have not done “{shorten(errand.text, 200)}”. Ask for that on its own.")
        if not (open_one and (tool := open_one.tool)):
            return calls, Unfinished("\n".join(filter(None, remarks)))
        question = arguments.question(
            tool, arguments.missing(tool, open_one.args) or "", again=open_one.times_asked > 0
        )
        remarks.append(f"For “{shorten(open_one.text, 200)}”: {question}" if len(self.errands) > 1 else question)
        return calls, Unfinished("\n".join(filter(None, remarks)), tool.name, open_one.args, open_one.times_asked + 1)

    def _subject_before(self, errand: Errand) -> str:
        earlier = self.errands[: self.errands.index(errand)]
        return subject_of(earlier[-1].tool, earlier[-1].args) if earlier and earlier[-1].tool else ""


def subject_of(tool: Tool, args: dict[str, Any]) -> str:
    subject = args.get(arguments.subject_parameter(tool) or "")
    return subject if isinstance(subject, str) else ""
