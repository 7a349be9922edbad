"""`melian recover`: stops the daemon, settles which database the home has, and starts the daemon again."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from melian.cli import client
from melian.cli.client import WrongCall
from melian.cli.commands.lifecycle import stop_daemon
from melian.cli.output import show
from melian.cli.service.managers import manager_for
from melian.config.home import RECOVER, Home
from melian.daemon import lock
from melian.daemon.backup import recovering
from melian.daemon.backup.checking import lost_store, settings_of
from melian.daemon.backup.recovering import Recovery
from melian.sdk.errors import MelianError
from melian.store.inspection import damage
from melian.store.sqlite import look_at


def recover(home: Home, file: Path | None, *, keep: bool, fresh: bool, as_json: bool) -> None:
    if bool(file) + keep + fresh > 1:
        raise WrongCall("Choose one of FILE, --keep and --fresh.")
    if file and not file.is_file():
        raise WrongCall(f"There is no file {file}.")
    if not home.root.is_dir():
        raise MelianError(f"There is no {home.root}. Is MELIAN_HOME right? `melian restore FILE` makes one.")
    if not file and not fresh and not _is_lost(home):
        text = "The database is sound, so nothing was changed. `melian recover FILE` goes back to a backup."
        return show(_summary(Recovery()), text, as_json)
    was_running, now = stop_daemon(home), datetime.now(UTC)
    try:
        with lock.holding(home):
            if keep:
                done, said = recovering.keep(home, now), "Melian goes on with this database."
            elif fresh:
                done, said = recovering.start_afresh(home, now), "Melian starts again, with an empty database."
            else:
                said = _what_came_back(done := recovering.put_back(home, settings_of(home), now, file))
    except MelianError:
        if was_running and not _is_lost(home):
            client.request("status")
        raise
    lines = [f"Passed over {path}: {why}." for path, why in done.passed_over.items()]
    lines += [said, done.closed, f"The files that were there are in {done.aside}." if done.aside else ""]
    if keep or fresh:
        lines.append("The daily backups will give way to new ones as usual, so copy any that you want to keep.")
    show(_summary(done), "\n".join(filter(None, lines)), as_json)
    if was_running or manager_for(home).file.exists():
        client.request("status")
    return None


def _is_lost(home: Home) -> bool:
    """A running daemon may know what the files no longer show."""
    if connection := client.connect_if_running(home):
        with connection:
            if any(RECOVER in chunk.get("message", "") for chunk in connection.stream("status")):
                return True
    if lost_store(home, settings_of(home), thorough=True):
        return True
    if not home.database.exists():
        return False
    with closing(look_at(home.database)) as db:
        return bool(damage(db))


def _what_came_back(done: Recovery) -> str:
    if not done.made:
        return "Put back the database as the daemon still held it, so nothing is lost."
    made = f"{done.made.astimezone():%Y-%m-%d %H:%M}"
    return f"Put back the database of {made}, from {done.source}. What was said since is not in it."


def _summary(done: Recovery) -> dict[str, object]:
    return {
        "source": done.source and str(done.source),
        "made": done.made and done.made.isoformat(),
        "aside": done.aside and str(done.aside),
        "passed_over": done.passed_over,
    }
