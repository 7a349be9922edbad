"""Runs a workflow. A batch is one with no edges, and a chain is one in a line."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from melian.sdk import MelianError, Models, ToolError
from melian_delegation.steps import Step

MOST_STEPS = 50
_AT_ONCE = 4


@dataclass(frozen=True)
class Ended:
    answer: str | None
    why_not: str = ""
    failed: bool = False


async def run_steps(models: Models, steps: Sequence[Step]) -> dict[str, Ended]:
    needs, slots, tasks = _graph(steps), asyncio.Semaphore(_AT_ONCE), dict[str, asyncio.Task[Ended]]()
    check_count(models, len(steps), sum(not needs[step.id] for step in steps))

    async def run(step: Step) -> Ended:
        before = {name: await tasks[name] for name in sorted(needs[step.id])}
        if skipped := _reason_to_skip(step, before):
            return skipped
        try:
            async with slots:
                return Ended(await models.ask(step.filled({n: e.answer or "" for n, e in before.items()}), step.tier))
        except MelianError as error:
            return Ended(None, f"Failed: {error}", failed=True)

    async with asyncio.TaskGroup() as group:
        tasks |= {step.id: group.create_task(run(step)) for step in steps}
    return {name: task.result() for name, task in tasks.items()}


def _reason_to_skip(step: Step, before: dict[str, Ended]) -> Ended | None:
    """A step that joins two branches runs if either of them did."""
    if failed := [name for name, ended in before.items() if ended.failed]:
        return Ended(None, f"Not run, because {failed[0]} gave no answer.", failed=True)
    if step.only_if and ((tested := before[step.only_if.step].answer) is None or not step.only_if.holds(tested)):
        return Ended(None, "Skipped: its condition did not hold.")
    if before and all(ended.answer is None for ended in before.values()):
        return Ended(None, "Skipped, as the steps before it were.")
    return None


def _graph(steps: Sequence[Step]) -> dict[str, set[str]]:
    if len(steps) > MOST_STEPS:
        raise ToolError(f"Give {MOST_STEPS} steps at most.")
    ids = {step.id for step in steps}
    if len(ids) < len(steps):
        raise ToolError("Two steps have the same id. Give each its own.")
    needs = {step.id: step.needs(ids) for step in steps}
    if unknown := sorted(set().union(*needs.values()) - ids):
        raise ToolError(f"No step has the id {unknown[0]}. The ids are: {', '.join(sorted(ids))}.")
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise ToolError(f"These steps form a cycle: {' → '.join(error.args[1])}. Remove one of the links.") from error
    return needs


def check_count(models: Models, steps: int, certain: int) -> None:
    """What cannot be finished is refused before anything is spent on it."""
    if not steps:
        raise ToolError("Give one prompt at least.")
    if certain > models.calls_left:
        raise ToolError(
            f"That takes {certain} model calls, and this turn has {models.calls_left} to spare. Give fewer."
        )


def report(ended: dict[str, Ended]) -> str:
    text = "\n\n".join(f"{name}:\n{each.why_not or each.answer}" for name, each in ended.items())
    if all(each.failed for each in ended.values()):
        raise ToolError(text)
    return text
