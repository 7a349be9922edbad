"""Subtasks. Each is a stretch of its turn with a context of its own. It shares the turn's mark, gate and budget."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

from melian.agent.tools import limits
from melian.agent.tools.registry import Tool
from melian.agent.turn import Routing, TurnContext
from melian.config.schema import Config
from melian.sdk import Subtask, ToolError, ToolResult
from melian.sdk.text import shorten


def context_for(
    subtask: Subtask, call_id: str, parent: TurnContext, tools: Sequence[Tool], config: Config
) -> TurnContext:
    """One that was waiting for an approval, or was cut off by a crash, takes up its entries again."""
    within = f"{parent.turn.within}{call_id}/"
    entries = [entry for entry in parent.turn.entries if entry.within.startswith(within)]
    if not entries and parent.turn.depth >= config.router.subtask_depth:
        raise ToolError("Subtasks cannot go any deeper. Do this one yourself.")
    if not entries and limits.subtasks_left(parent.turn, config) <= 0:
        raise ToolError(f"A turn may have {config.router.max_subtasks} subtasks at most. Answer with what you have.")
    chosen = None if subtask.tools is None else _chosen(subtask.tools, [t for t in tools if parent.may_use(t.name)])
    turn = replace(
        parent.turn,
        text=subtask.task,
        attached="",
        images=(),
        forced=None,
        marked=parent.marked,
        plugins={f"{tool.plugin}/{tool.name}" for tool in chosen or ()},
        entries=entries,
        within=within,
        parent=parent.turn,
    )
    routing = Routing("tools", start_from=subtask.tier, reason="a subtask")
    only = parent.only_tools if chosen is None else {tool.name for tool in chosen}
    steps = min(subtask.max_steps or config.router.max_steps, config.router.max_steps)
    return TurnContext(turn, model=parent.model, parent=parent, only_tools=only, max_steps=steps, routing=routing)


def _chosen(names: Sequence[str], usable: Sequence[Tool]) -> list[Tool]:
    """A plugin's name stands for its tools. With any tool comes the one that reads on in a long result."""
    known = {name for tool in usable for name in (tool.name, tool.plugin)}
    if unknown := next((name for name in names if name not in known), None):
        close = difflib.get_close_matches(unknown, sorted(known), n=3)
        cure = f"Did you mean {' or '.join(close)}?" if close else "Leave out `tools` to allow all that it may use."
        raise ToolError(f"This turn has no tool {shorten(unknown, 80)} to hand on. {cure}")
    wanted = {*names, "read_result"} if names else set()
    return [tool for tool in usable if not wanted.isdisjoint((tool.name, tool.plugin))]


def report(context: TurnContext) -> ToolResult:
    """Its own words, and what code knows it to have done."""
    assert context.reply
    said = context.reply.message.content
    done = [result.receipt for result in context.turn.results.values() if result.changed and result.receipt not in said]
    text = "\n- Done: ".join([said, *done])
    if context.reply.author == "code" and context.turn.steps:  # it was stopped before it could read these
        last = (context.turn.results.get(call.id) for call in context.turn.steps[-1].message.tool_calls)
        unread = [each for each in last if each and each.ok and not each.changed and each.text not in said]
        text += "".join(f"\n\n{each.name} gave:\n{each.text}" for each in unread)
    return ToolResult(text, untrusted=context.turn.read_untrusted_text, public=not context.reply.private)
