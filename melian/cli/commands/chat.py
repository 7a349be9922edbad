"""Commands that hold a conversation: the chat, `ask`, `history` and `explain`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from melian.cli import client
from melian.cli.options import AsJson, Conversation
from melian.cli.output import argument_or_lines, show
from melian.cli.terminal import asking, replies
from melian.config.home import Home


def chat(conversation: str) -> None:
    """With no terminal, each line of standard input is a message."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise typer.Exit(not asking.ask_each_line(conversation))
    from melian.cli.setup.models import offer_on_first_run
    from melian.cli.terminal.chat import Chat

    offer_on_first_run()
    with client.connect() as connection:
        asking.fetch_model(connection)
    Chat(Home.from_environment(), conversation).run()


def ask(
    text: Annotated[list[str], typer.Argument(help="The message. A single - reads it from standard input.")],
    conversation: Conversation = "main",
    attach: Annotated[
        list[Path] | None, typer.Option(exists=True, dir_okay=False, metavar="FILE", help="Text, an image or a PDF.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Send one message, and print the reply."""
    asking.ask(text, conversation, attach or (), as_json)


def history(conversation: Conversation = "main", as_json: AsJson = False) -> None:
    """Show what was said in a conversation."""
    messages = client.request("history", conversation=conversation)
    speakers = {"user": "You", "assistant": "Melian"}
    lines = [f"{each['time'][:16].replace('T', ' ')}  {speakers[each['role']]}: {each['content']}" for each in messages]
    show(messages, "\n".join(lines) or "Nothing has been said there yet.", as_json)


def explain(
    text: Annotated[str | None, typer.Argument(help="Without it, each line of standard input.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="As if every installed plugin were set up.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how a first message would be handled, with no model call and no effect."""
    with client.connect() as connection:
        for message in argument_or_lines(text):
            plan = connection.request("explain", text=message, all=everything)
            show(plan, _plan_in_words(plan), as_json)


def _plan_in_words(plan: dict[str, Any]) -> str:
    if plan["reflex"]:
        return f"A reflex, with no model: {replies.tool_call({'name': plan['reflex'], 'args': plan['args']})}"
    if plan["mode"] == "status":
        return "A status report, with no model"
    offered, mode = ", ".join(plan["tools"]) or "no tools", "" if plan["mode"] == "direct" else f"{plan['mode']}, "
    return f"{plan['model']} ({mode}{plan['tier']}, score {plan['score']:.2f}), offered: {offered}"
