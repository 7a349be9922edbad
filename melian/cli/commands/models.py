"""Commands about how models have been chosen, how they have done, and what they have cost."""

from collections import defaultdict
from typing import Annotated, Any

import typer

from melian.cli import client
from melian.cli.options import AsJson
from melian.cli.output import show
from melian.sdk.text import count

_COUNTS = ("calls", "input_tokens", "output_tokens")


def melons(as_json: AsJson = False) -> None:
    """Show each model's standing for each kind of task."""
    table = client.request("melons")
    show(table["rows"], table["text"], as_json)


def audit(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How far to look back.")] = 30, as_json: AsJson = False
) -> None:
    """Show what is offered and seldom used, what fails over, and what routing has saved."""
    found = client.request("audit", days=days)
    show(found["report"], found["text"], as_json)


def usage(days: Annotated[int, typer.Option(min=1, max=366)] = 30, as_json: AsJson = False) -> None:
    """Show calls, tokens and cost, by day and model."""
    by_day = client.request("usage_by_day", days=days)
    rows = [{"day": day["day"], **model} for day in by_day for model in day["models"]]
    show(rows, _table(rows) if rows else f"No model was called in the last {count(days, 'day')}.", as_json)


def _table(rows: list[dict[str, Any]]) -> str:
    by_model = defaultdict(list)
    for row in rows:
        by_model[row["model"]].append(row)
    lines = [["Day", "Model", "Calls", "Tokens in", "Tokens out", "Cost"]]
    lines += [_line(row["day"], row["model"], [row]) for row in rows]
    lines += [_line("Total", model, used) for model, used in sorted(by_model.items())]
    lines += [_line("Total", "all", rows)] if len(by_model) > 1 else []
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, "<<>>>>", widths, strict=True))
        for line in lines
    )


def _line(day: str, model: str, rows: list[dict[str, Any]]) -> list[str]:
    counts = [f"{sum(row[key] for row in rows):,}" for key in _COUNTS]
    return [day, model, *counts, f"${sum(row['cost'] for row in rows):,.4f}"]
