"""`melian note`: save a thought, or import a folder of them."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from melian.cli import client
from melian.cli.client import WrongCall
from melian.cli.options import AsJson
from melian.cli.output import printable, show
from melian.sdk.files.folders import expanded
from melian.sdk.text import count, decode, is_binary

_BATCH = 10
_MOST_BYTES = 600_000  # so that it fits one line of the socket, however it is escaped


def note(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="Without it, standard input.")] = None,
    folder: Annotated[Path | None, typer.Option("--import", help="Import a folder of Markdown and text.")] = None,
    mine: Annotated[bool, typer.Option("--mine", help="What is imported is all your own words.")] = False,
    clipped: Annotated[bool, typer.Option("--clipped", help="The text is someone else's words.")] = False,
    as_json: AsJson = False,
) -> None:
    """Save a note, or import a folder of notes."""
    if (folder and words) or (mine and clipped):
        raise WrongCall("Give a note's text, or --import with a folder, and --mine or --clipped at most.")
    if folder:
        _import(expanded(folder).absolute(), mine, as_json)
    else:
        text = " ".join(words) if words and words != ["-"] else _standard_input()
        saved = _command("save", text=text, clipped=clipped)
        show(saved["rows"], saved["text"], as_json)


def _command(name: str, **args: Any) -> Any:
    return client.request("command", plugin="knowledge", name=name, args=args)


def _standard_input() -> str:
    if sys.stdin.isatty():
        print("Type the note, then Ctrl-D on a line of its own.", file=sys.stderr)
    data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if is_binary(data) or len(data) > _MOST_BYTES:
        raise WrongCall(f"A note is text, of {_MOST_BYTES:,} bytes at most. Add documents to the library instead.")
    return decode(data)


def _import(folder: Path, mine: bool, as_json: bool) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, done = Console(stderr=True), 0
    sums: dict[str, Any] = {"added": 0, "known": 0, "skipped": []}
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=as_json or not console.is_terminal) as progress:
        bar = progress.add_task("Importing", total=None)
        while True:
            batch = _command("import", folder=str(folder), mine=mine, start=done, most=_BATCH)["rows"]
            sums, done = {name: value + batch[name] for name, value in sums.items()}, batch["done"]
            for problem in batch["skipped"]:
                console.print(printable(problem), markup=False, highlight=False, emoji=False, soft_wrap=True)
            progress.update(bar, total=batch["total"], completed=done)
            if done >= batch["total"]:
                break
    rest = {"already there": sums["known"], "skipped": len(sums["skipped"]), "not Markdown or text": batch["others"]}
    text = "; ".join([f"Imported {count(sums['added'], 'note')}", *(f"{n:,} {why}" for why, n in rest.items() if n)])
    if sums["added"] and not mine:
        text += ". They count as others' words until you run `melian knowledge trust FOLDER/`"
    show(sums | {"others": batch["others"]}, f"{text}.", as_json)
