"""The commands that look after a home. Each imports its work when it runs, so that the others start quickly."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from melian.cli.options import AsJson, Yes
from melian.cli.output import say, show
from melian.config.home import Home
from melian.sdk.files.folders import expanded
from melian.sdk.text import count

if TYPE_CHECKING:
    from melian.daemon.backup.format import Manifest

_LISTED = 20


def doctor(
    as_json: AsJson = False,
    timeout: Annotated[float, typer.Option(min=1, max=3_600, help="Seconds for each check.")] = 30,
) -> None:
    """Check the settings, models, database, permissions and plugins, and say how to cure each fault."""
    from melian.cli.maintenance.doctor import examine

    raise typer.Exit(examine(Home.from_environment(), timeout, as_json))


def backup(file: Path, as_json: AsJson = False) -> None:
    """Save everything in the home but secrets, as one zip file."""
    from melian.daemon.backup.writing import back_up

    manifest = back_up(Home.from_environment(), file := expanded(file), datetime.now(UTC))
    lines = [f"Saved {count(len(manifest.files), 'file')} in {file} ({file.stat().st_size / 1e6:,.1f} MB)."]
    if manifest.enter_again:
        lines.append(f"Saved without their secrets: {', '.join(manifest.enter_again)}.")
    _show_manifest(manifest, lines, as_json)


def restore(file: Path, as_json: AsJson = False) -> None:
    """Check a backup, and put it into an empty home."""
    from melian.daemon.backup.restoring import restore

    home = Home.from_environment()
    manifest, closed = restore(home, expanded(file), datetime.now(UTC))
    made = f"{manifest.made.astimezone():%Y-%m-%d %H:%M}"
    lines = [f"Restored {count(len(manifest.files), 'file')} of {made} into {home.root}.", *filter(None, [closed])]
    if manifest.enter_again:
        lines.append("Enter these again, with `melian setup` or in config.toml:")
        lines += [f"  {key}" for key in manifest.enter_again]
    lines.append("No keys or logins came with it. `melian doctor` names any that are missing.")
    _show_manifest(manifest, lines, as_json)


def _show_manifest(manifest: "Manifest", lines: list[str], as_json: bool) -> None:
    notes = [f"Left out: {path} ({why})" for path, why in manifest.left_out.items()]
    notes += [f"A secret was written over in the copy of {path}" for path in manifest.masked]
    more = [f"And {len(notes) - _LISTED:,} more, which its manifest.json lists."] if len(notes) > _LISTED else []
    summary = manifest.model_dump(mode="json", exclude={"files", "folders", "links"}) | {"files": len(manifest.files)}
    show(summary, "\n".join([*lines, *notes[:_LISTED], *more]), as_json)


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
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be added.")] = False,
    persona: Annotated[bool, typer.Option(help="Take its SOUL.md too.")] = True,
    as_json: AsJson = False,
) -> None:
    """Take in the memory and persona of OpenClaw, Hermes or nanobot."""
    from melian.cli.maintenance.importing import import_memory

    import_memory(expanded(folder), yes=yes, dry_run=dry_run, persona=persona, as_json=as_json)
