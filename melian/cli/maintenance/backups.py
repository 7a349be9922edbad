"""`melian backup` and `melian restore`, in words. Neither needs the daemon."""

from datetime import datetime
from pathlib import Path

from melian.cli.output import show
from melian.config.home import Home
from melian.daemon.backup import restoring, writing
from melian.daemon.backup.format import Manifest
from melian.sdk.text import count

_LISTED = 20


def back_up(home: Home, file: Path, now: datetime, as_json: bool) -> None:
    manifest = writing.back_up(home, file, now)
    lines = [f"Saved {count(len(manifest.files), 'file')} in {file} ({file.stat().st_size / 1e6:,.1f} MB)."]
    if manifest.enter_again:
        lines.append(f"Saved without their secrets: {', '.join(manifest.enter_again)}.")
    _show(manifest, lines, as_json)


def restore(home: Home, file: Path, now: datetime, as_json: bool) -> None:
    manifest, closed = restoring.restore(home, file, now)
    made = f"{manifest.made.astimezone():%Y-%m-%d %H:%M}"
    lines = [f"Restored {count(len(manifest.files), 'file')} of {made} into {home.root}.", *filter(None, [closed])]
    if manifest.enter_again:
        lines.append("Enter these again, with `melian setup` or in config.toml:")
        lines += [f"  {key}" for key in manifest.enter_again]
    lines.append("No keys or logins came with it. `melian doctor` names any that are missing.")
    _show(manifest, lines, as_json)


def _show(manifest: Manifest, lines: list[str], as_json: bool) -> None:
    notes = [f"Left out: {path} ({why})" for path, why in manifest.left_out.items()]
    notes += [f"A secret was written over in the copy of {path}" for path in manifest.masked]
    more = [f"And {len(notes) - _LISTED:,} more, which its manifest.json lists."] if len(notes) > _LISTED else []
    summary = manifest.model_dump(mode="json", exclude={"files", "folders", "links"}) | {"files": len(manifest.files)}
    show(summary, "\n".join([*lines, *notes[:_LISTED], *more]), as_json)
