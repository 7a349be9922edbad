"""`melian memory`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from melian.cli import client
from melian.cli.client import WrongCall
from melian.cli.options import AsJson, Yes, confirm
from melian.cli.output import argument_or_lines, say, show
from melian.sdk.text import count, shorten

memory = typer.Typer(name="memory", help="See, search, change and erase what Melian remembers.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="A fact's number, or a section of core memory.")]
_BATCH_MESSAGES = 500
_BATCH_BYTES = 500_000


@memory.command("list")
def list_memory(as_json: AsJson = False) -> None:
    """List core memory and the facts."""
    held = client.request("memory_list")
    lines = [f"{section}: {text}" for section, text in held["core"].items()] + [_line(fact) for fact in held["facts"]]
    show(held, "\n".join(lines) or "There is nothing in core memory, and no facts yet.", as_json)


@memory.command()
def search(
    query: Annotated[str | None, typer.Argument(help="Without it, each line of standard input.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000)] = 10,
    as_json: AsJson = False,
) -> None:
    """Search facts and messages, by words, meaning and date."""
    with client.connect() as connection:
        for each in argument_or_lines(query):
            hits = connection.request("memory_search", query=each, limit=limit)
            show(hits, "\n".join(map(_line, hits)) or "Nothing found.", as_json)


@memory.command()
def edit(name: Name, text: str) -> None:
    """Reword a fact, or set a section of core memory."""
    if not text.strip():
        raise WrongCall("The text is empty. `melian memory forget` removes a fact or a section.")
    change = client.request("memory_edit", name=name, text=text)["change"]
    say(f"Saved. `melian memory undo {change}` takes it back." if change else "It says that already.")


@memory.command()
def forget(name: Name) -> None:
    """Remove a fact or a section, in a way that can be undone."""
    change = client.request("memory_edit", name=name, text="")["change"]
    say(f"Removed. `melian memory undo {change}` brings it back, and `melian memory erase` removes every trace.")


@memory.command()
def changes(limit: Annotated[int, typer.Option(min=1, max=1_000)] = 20, as_json: AsJson = False) -> None:
    """List the latest changes to core memory and facts."""
    found = client.request("memory_changes", limit=limit)
    show(found, "\n".join(map(_change, found)) or "Nothing has changed yet.", as_json)


@memory.command()
def undo(
    change: Annotated[int | None, typer.Argument(help="Its number in `melian memory changes`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Take back one change, or the latest."""
    undone = client.request("memory_undo", change=change)
    show(undone, f"Took back: {_change(undone).strip()}", as_json)


@memory.command()
def erase(phrase: str, yes: Yes = False) -> None:
    """Erase, for good, every fact, message, task, upload and copy that holds a word or phrase."""
    preview = client.request("memory_erase", phrase=phrase)
    if found := ", ".join(f"{kind}: {number:,}" for kind, number in preview["counts"].items()):
        going = [f"{each['kind'].capitalize()}: {_trace(each)}" for each in preview["going"]]
        _say_list(f"This holds it, and will go ({found}):", [*preview["samples"], *going])
        if not yes:
            _say_what_stays(preview)
            confirm("Erase it for good?", without_a_terminal="Nothing was erased. Add --yes to erase it for good.")
    done = client.request("memory_erase", phrase=phrase, really=True)
    say("Erased." if found else "No memory holds that.")
    if done["backup"]:
        say(f"A new backup, {done['backup']}, takes the place of those that held it.")
    _say_what_stays(done)


@memory.command("import")
def import_messages(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="JSON Lines: id, conversation, speaker, time, text.")
    ],
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Treat other people's messages as your own words.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add old messages to recall. Importing a file again adds nothing."""
    from melian.cli.commands.memory_import import messages

    if not file.is_file():
        raise WrongCall(f"{file} is read twice, to check it first, so it must be a file. Save it, then import that.")
    total, added = sum(1 for _ in messages(file)), 0
    with (
        client.connect() as connection,
        typer.progressbar(length=total, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar,
    ):
        for batch in in_batches(messages(file)):
            added += connection.request("memory_import", messages=batch, trusted=trusted)
            bar.update(len(batch))
    known = f" {total - added:,} had an id that was there already." if total > added else ""
    show({"added": added, "known": total - added}, f"Imported {count(added, 'message')}.{known}", as_json)


def in_batches(messages: Iterable[dict[str, str]]) -> Iterator[list[dict[str, str]]]:
    batch: list[dict[str, str]] = []
    size = 0
    for message in messages:
        batch.append(message)
        size += len(json.dumps(message))
        if len(batch) == _BATCH_MESSAGES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _line(hit: dict[str, Any]) -> str:
    speaker = f"{hit['speaker']}: " if hit["speaker"] else ""
    line = f"{hit['id']:>6}  {hit['time'][:10]}  {speaker}{shorten(hit['text'], 300)}{' (marked)' * hit['marked']}"
    return "\n".join([line, *(f"{'':8}later: {_line(each).strip()}" for each in hit.get("later", ()))])


def _change(change: dict[str, Any]) -> str:
    before, after = (f"“{shorten(change[key], 100)}”" if change[key] else "nothing" for key in ("before", "after"))
    time = change["time"][:16].replace("T", " ")
    return f"{change['id']:>6}  {time}  {change['kind']} {change['name']}: {before} → {after}"


def _say_what_stays(report: dict[str, Any]) -> None:
    _say_list("It stays in these. See to them, then erase again:", [_trace(each) for each in report["left"]])
    more = [f"and {report['more_unread']:,} more"] if report["more_unread"] else []
    _say_list("These could not be searched:", [*map(_trace, report["unread"]), *more])
    _say_list("These are spelt otherwise, and stay unless you erase them too:", report["spellings"])


def _say_list(heading: str, lines: list[str]) -> None:
    if lines:
        say("\n  ".join([heading, *lines]))


def _trace(trace: dict[str, str]) -> str:
    return f"{trace['place']} ({trace['remark']})" if trace["remark"] else trace["place"]
