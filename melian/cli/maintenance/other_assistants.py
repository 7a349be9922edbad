"""Where OpenClaw, Hermes and nanobot keep their memory, and what is in it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from melian.cli.client import WrongCall
from melian.cli.maintenance.markdown_entries import Outline, pieces, separated
from melian.cli.output import printable
from melian.daemon.backup.redaction import looks_secret
from melian.sdk import MelianError
from melian.sdk.text import decode, is_binary

_LARGEST_FILE = 5_000_000
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\ufeff\U000e0000-\U000e007f]")  # the preview must show all that is kept
_DAY = re.compile(r"\[?(\d{4}-\d\d-\d\d)")


@dataclass
class AssistantMemory:
    source: str
    root: Path
    profile: list[str] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    persona: list[str] = field(default_factory=list)
    notes: list[dict[str, str]] = field(default_factory=list)
    """Dated, in the form of imported messages."""
    skipped: list[str] = field(default_factory=list)
    """For each entry that looks like a secret, its file."""
    unfilled: list[str] = field(default_factory=list)


def gather(folder: Path) -> AssistantMemory:
    found = _recognise(folder)
    if found.source == "hermes":
        memories = _find(found.root, "memories") or found.root
        found.profile = _read(found, _find(memories, "user.md"))
        found.facts = _read(found, _find(memories, "memory.md"))
    else:
        found.profile = _read(found, _find(found.root, "user.md"), form=True)
        found.facts = _read(found, _find(found.root, "memory.md") or _find(found.root, "memory", "memory.md"))
        found.notes = list({note["id"]: note for note in _notes(found)}.values())
    identity = _read(found, _find(found.root, "identity.md"), form=True, headings=False)
    found.persona = [f"Your {line[0].lower()}{line[1:]}" for line in identity if re.match(r"(?i)(name|vibe):", line)]
    found.persona += _read(found, _find(found.root, "soul.md"), form=True, headings=False)
    return found


def _recognise(folder: Path) -> AssistantMemory:
    if not folder.is_dir():
        raise WrongCall(f"{folder} is not a folder. Name the assistant's own, such as ~/.openclaw or ~/.hermes.")
    for root in filter(None, (folder, _find(folder, "workspace"))):
        if _find(root, "memories") or (root.name.lower() == "memories" and (root := root.parent)):
            return AssistantMemory("hermes", root)
        if _find(root, "memory", "memory.md") and not _find(root, "memory.md"):
            return AssistantMemory("nanobot", root)
        if any(_find(root, name) for name in ("memory.md", "user.md", "soul.md", "identity.md")):
            named = [name for name in ("hermes", "nanobot") if f".{name}" in root.absolute().parts]
            return AssistantMemory(named[0] if named else "openclaw", root)
    raise WrongCall(
        f"{folder} has no MEMORY.md, USER.md or SOUL.md where OpenClaw, Hermes or nanobot keeps them. "
        "Name the assistant's folder or its workspace."
    )


def _find(folder: Path, *names: str) -> Path | None:
    """In any letter case."""
    for name in names:
        if not folder.is_dir() or not (found := sorted(each for each in folder.iterdir() if each.name.lower() == name)):
            return None
        folder = found[0]
    return folder


def _read(found: AssistantMemory, path: Path | None, *, form: bool = False, headings: bool = True) -> list[str]:
    if path is None or not path.is_file():
        return []
    if path.stat().st_size > _LARGEST_FILE or is_binary(data := path.read_bytes()):
        raise MelianError(f"{path} is not text, or is over {_LARGEST_FILE // 1_000_000} MB. Nothing was imported.")
    text, name = printable(_INVISIBLE.sub("", decode(data))), _day(path.name) or path.stem
    # A Hermes file that was written by hand has headings, or no separators.
    if found.source != "hermes" or len(entries := separated(text)) < 2 or re.search(r"^#+ ", text, re.M):
        entries = (outline := Outline(name, form, headings, found.source == "nanobot")).entries(text)
        found.unfilled += [line for line in outline.unfilled if not looks_secret(line)]
    kept = [entry for entry in entries if not looks_secret(entry)]
    found.skipped += [str(path.relative_to(found.root))] * (len(entries) - len(kept))
    return [piece for entry in kept for piece in pieces(entry)]


def _notes(found: AssistantMemory) -> Iterator[dict[str, str]]:
    """memory/2026-03-01.md, and nanobot's memory/HISTORY.md, whose paragraphs start with their dates."""
    folder = _find(found.root, "memory")
    for path in sorted(folder.iterdir()) if folder and folder.is_dir() else []:
        day = _day(path.name)
        if path.suffix.lower() == ".md" and (day or path.name.lower() == "history.md"):
            for text in _read(found, path):
                if day := _day(text) or day:
                    digest = hashlib.sha256(f"{day} {text}".encode()).hexdigest()[:20]
                    said = {"id": digest, "time": f"{day}T12:00", "text": text}
                    yield said | {"conversation": f"{found.source} notes", "speaker": found.source}


def _day(text: str) -> str:
    with suppress(ValueError):
        if (found := _DAY.match(text)) and datetime.fromisoformat(found[1]).year > 1970:
            return found[1]
    return ""
