"""Commands about how models have been chosen and how they have done."""

from typing import Annotated

import typer

from melian.cli import client
from melian.cli.options import AsJson
from melian.cli.output import show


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
