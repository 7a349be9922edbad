"""The commands that look after a home. Each imports its work when it runs, so that the others start quickly."""

import os
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer
from typer.core import TyperGroup

from melian.cli.options import AsJson
from melian.cli.output import say
from melian.config.home import Home
from melian.sdk.files.folders import expanded

_COMPLETE = "_MELIAN_COMPLETE"


class Shell(StrEnum):
    bash = "bash"
    zsh = "zsh"
    fish = "fish"


def doctor(
    as_json: AsJson = False,
    timeout: Annotated[float, typer.Option(min=1, max=3_600, help="Seconds for each check.")] = 30,
) -> None:
    """Check the settings, models, database, permissions and plugins, and say how to cure each fault."""
    from melian.cli.maintenance.doctor import examine

    raise typer.Exit(examine(Home.from_environment(), timeout, as_json))


def backup(file: Path, as_json: AsJson = False) -> None:
    """Save everything in the home but secrets, as one zip file."""
    from melian.cli.maintenance.backups import back_up

    back_up(Home.from_environment(), expanded(file), datetime.now(UTC), as_json)


def restore(file: Path, as_json: AsJson = False) -> None:
    """Check a backup, and put it into an empty home."""
    from melian.cli.maintenance.backups import restore

    restore(Home.from_environment(), expanded(file), datetime.now(UTC), as_json)


def recover(
    file: Annotated[Path | None, typer.Argument(help="A backup or a database. Without it, the latest.")] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Go on with the database that is there now.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again with an empty database.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put back a database that was deleted, emptied, swapped or damaged. What it replaces is kept aside."""
    from melian.cli.maintenance.recovering import recover

    recover(Home.from_environment(), file and expanded(file), keep=keep, fresh=fresh, as_json=as_json)


def export(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")] = Path("melian-export")) -> None:
    """Write core memory, facts, the spirit and conversations as Markdown and JSON."""
    from melian.cli.maintenance.exporting import export

    say(export(Home.from_environment(), expanded(folder)))


def import_(
    folder: Annotated[Path, typer.Argument(help="Such as ~/.openclaw, ~/.hermes or ~/.nanobot.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be added.")] = False,
    persona: Annotated[bool, typer.Option(help="Take its SOUL.md too.")] = True,
    as_json: AsJson = False,
) -> None:
    """Take in the memory and persona of OpenClaw, Hermes or nanobot."""
    from melian.cli.maintenance.importing import import_memory

    import_memory(expanded(folder), yes=yes, dry_run=dry_run, persona=persona, as_json=as_json)


def usage(days: Annotated[int, typer.Option(min=1, max=366)] = 30, as_json: AsJson = False) -> None:
    """Show calls, tokens and cost, by day and model."""
    from melian.cli.maintenance.usage import show_usage

    show_usage(days, as_json)


def logs(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on as lines are added.")] = False,
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, max=1_000_000)] = 50,
    as_json: AsJson = False,
) -> None:
    """Show the end of the daemon's log."""
    from melian.cli.maintenance.logs import show_log
    from melian.daemon.logs import path

    show_log(path(Home.from_environment().logs), lines, follow=follow, as_json=as_json)


def completion(shell: Annotated[Shell, typer.Argument(case_sensitive=False)]) -> None:
    """Print the script that completes commands, as in: eval "$(melian completion bash)"."""
    from typer._completion_shared import get_completion_script

    print(get_completion_script(prog_name="melian", complete_var=_COMPLETE, shell=shell))


plugin = typer.Typer(help="Write a plugin of your own.", no_args_is_help=True)


@plugin.command()
def new(
    ctx: typer.Context,
    name: str,
    folder: Annotated[Path | None, typer.Option(help="Without it, ./melian-NAME.")] = None,
) -> None:
    """Make a working plugin package, with tests."""
    from melian.cli.maintenance.new_plugin import make_plugin

    say(make_plugin(name, folder, cast(TyperGroup, ctx.find_root().command).commands))


def add_to(app: typer.Typer) -> None:
    for command in (doctor, backup, restore, recover, export, import_, usage, logs, completion):
        app.command(command.__name__.rstrip("_"))(command)
    app.add_typer(plugin, name="plugin")
    if _COMPLETE in os.environ:
        from typer._completion_classes import completion_init

        completion_init()
