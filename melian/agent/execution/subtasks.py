"""Subtasks. Each is a stretch of its turn with a context of its own. It shares the turn's mark, gate and budget."""

from dataclasses import replace

from melian.agent.tools import limits
from melian.agent.turn import Routing, TurnContext
from melian.config.schema import Config
from melian.sdk import Subtask, ToolError, ToolResult


def context_for(subtask: Subtask, call_id: str, parent: TurnContext, config: Config) -> TurnContext:
    """One that was waiting for an approval, or was cut off by a crash, takes up its entries again."""
    within = f"{parent.turn.within}{call_id}/"
    entries = [entry for entry in parent.turn.entries if entry.within.startswith(within)]
    if not entries and parent.turn.depth >= config.router.subtask_depth:
        raise ToolError("Subtasks cannot go any deeper. Do this one yourself.")
    if not entries and limits.subtasks_left(parent.turn, config) <= 0:
        raise ToolError(f"A turn may have {config.router.max_subtasks} subtasks at most. Answer with what you have.")
    turn = replace(
        parent.turn,
        text=subtask.task,
        attached="",
        images=(),
        forced=None,
        marked=parent.marked,
        plugins=set(),
        entries=entries,
        within=within,
        parent=parent.turn,
    )
    routing = Routing("tools", start_from=subtask.tier, reason="a subtask")
    return TurnContext(turn, model=parent.model, parent=parent, only_tools=parent.only_tools, routing=routing)


def report(context: TurnContext) -> ToolResult:
    """Its own words, and what code knows it to have done."""
    assert context.reply
    said = context.reply.message.content
    done = [result.receipt for result in context.turn.results.values() if result.changed and result.receipt not in said]
    text = "\n- Done: ".join([said, *done])
    return ToolResult(text, untrusted=context.turn.read_untrusted_text, public=not context.reply.private)
