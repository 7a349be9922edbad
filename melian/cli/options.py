"""Options that several commands share."""

import sys
from typing import Annotated

import typer

from melian.cli.client import WrongCall

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Conversation = Annotated[str, typer.Option("--conversation", "-c", metavar="ID", help="Which conversation.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


def confirm(question: str, *, without_a_terminal: str) -> None:
    """For a command that was not given --yes. It returns only if the owner agrees."""
    if not sys.stdin.isatty():
        raise WrongCall(without_a_terminal)
    typer.confirm(question, abort=True, err=True)
