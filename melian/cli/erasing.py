"""`melian memory erase`."""

import sys
from typing import Annotated

import typer

from melian.cli import client
from melian.cli.client import WrongCall
from melian.cli.output import say
from melian.config.home import Home


def erase(phrase: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Erase, for good, every fact, message and copy that holds a word or phrase."""
    traces = client.request("memory_erase", phrase=phrase)
    found = ", ".join(f"{kind}: {number:,}" for kind, number in traces["counts"].items())
    if found:
        say("\n  ".join([f"This holds it ({found}):", *traces["samples"]]))
    if found and not yes:
        if not sys.stdin.isatty():
            raise WrongCall("Nothing was erased. Add --yes to erase it for good.")
        typer.confirm("Erase it for good?", abort=True, err=True)
    elsewhere = client.request("memory_erase", phrase=phrase, really=True)["elsewhere"]
    Home.from_environment().input_history.unlink(missing_ok=True)
    say("Erased." if found else "No memory holds that.")
    if elsewhere:
        say(f"It is still in: {', '.join(elsewhere)}. Delete it there, then erase again.")
