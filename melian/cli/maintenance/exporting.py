"""`melian export`: memory as Markdown to read, and as JSON for programs. One moment's state, a row at a time."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

from melian.config.home import Home
from melian.config.loading import load
from melian.daemon.backup.checking import require_sound
from melian.daemon.backup.scratch import scratch
from melian.memory import exporting
from melian.sdk import MelianError, Row
from melian.sdk.text import count, plain_words
from melian.store.inspection import reading

Record = dict[str, Any]
_PARTS = {
    "core": ("Core memory", exporting.core, "\n## {section}\n\n{text}\n"),
    "facts": ("Facts\n", exporting.facts, "- {text} ({time:.10})\n"),
    "spirit": ("Spirit\n", exporting.traits, "- {trait} ({category}, strength {strength})\n"),
}


def export(home: Home, folder: Path) -> str:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MelianError(f"{folder} is in use, and an export overwrites nothing. Name a new or empty folder.")
    zone = load(home.config).user.zone
    require_sound(home)
    with reading(home.database, at_one_moment=True) as db:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with scratch(folder) as staging:
            numbers = {
                name: _write(staging / name, title, _records(query(db), zone), line)
                for name, (title, query, line) in _PARTS.items()
            }
            (staging / "conversations").mkdir()
            for name in (names := exporting.conversations(db)):
                messages, line = _records(exporting.messages(db, name), zone), "\n**{speaker}**, {time}\n\n{text}\n"
                _write(staging / "conversations" / file_name(name), " ".join(name.split()), messages, line)
            for path in list(staging.iterdir()):
                path.rename(folder / path.name)
    return (
        f"Wrote {count(numbers['core'], 'core section')}, {count(numbers['facts'], 'fact')}, "
        f"{count(numbers['spirit'], 'trait')} and {count(len(names), 'conversation')} to {folder}."
    )


def file_name(conversation: str) -> str:
    """Safe on any disk, and different for each conversation even where letter case is not."""
    plain = "-".join(plain_words(conversation))[:50]
    digest = hashlib.sha256(conversation.encode()).hexdigest()[:10]
    return plain if plain == conversation and plain.isascii() else f"{plain or 'conversation'}--{digest}"


def _records(rows: Iterable[Row], zone: ZoneInfo) -> Iterator[Record]:
    for record in map(dict, rows):
        for key in record.keys() & {"time", "formed", "reinforced"}:
            record[key] = datetime.fromtimestamp(record[key], zone).isoformat(timespec="seconds")
        yield record | {key: bool(record[key]) for key in record.keys() & {"marked"}}


def _write(stem: Path, title: str, records: Iterable[Record], line: str) -> int:
    written = 0
    with _private(f"{stem}.md") as markdown, _private(f"{stem}.json") as data:
        markdown.write(f"# {title}\n")
        data.write("[")
        for written, record in enumerate(records, start=1):
            # A viewer would fetch an image or run a tag that a stranger's text had brought in.
            markdown.write(line.format(**record).replace("<", "&lt;").replace("![", "!\\["))
            data.write(f"{',' * (written > 1)}\n{json.dumps(record, ensure_ascii=False)}")
        data.write("\n]\n")
    return written


def _private(path: str) -> IO[str]:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8")
