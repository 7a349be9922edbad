"""`melian import`: shows what another assistant's files would add, asks, and adds it."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from melian.cli import client
from melian.cli.commands.memory import in_batches
from melian.cli.maintenance.other_assistants import AssistantMemory, gather
from melian.cli.options import confirm
from melian.cli.output import say, show
from melian.sdk import MelianError
from melian.sdk.text import count, shorten

_NAMES = {"openclaw": "OpenClaw", "hermes": "Hermes", "nanobot": "nanobot"}
_MOST_BYTES = 1_900_000  # one line of the socket


def import_memory(folder: Path, *, yes: bool, dry_run: bool, persona: bool, as_json: bool) -> None:
    found = gather(folder)
    fields = {"source": found.source, "profile": found.profile, "facts": found.facts}
    fields["persona"] = found.persona if persona else []
    if len(json.dumps(fields)) > _MOST_BYTES:
        raise MelianError(f"The memory in {found.root} is over 1.9 MB. Move part of MEMORY.md aside, and import twice.")
    with client.connect() as connection:
        plan = connection.request("memory_adopt", **fields)
        notes = [
            note
            for batch in in_batches(found.notes)
            for note in connection.request("memory_unimported", messages=batch)
        ]
        new = bool(plan["core"] or plan["facts"] or plan["persona"]["text"] or notes)
        preview = _preview(found, plan, notes)
        report = plan | {"source": found.source, "notes": len(notes), "skipped": len(found.skipped)}
        if dry_run or not new:
            ending = "Nothing was added." if new else "There is nothing new to add."
            return show(report | {"added": False}, f"{preview}\n\n{ending}", as_json)
        say(f"{preview}\n")
        if not yes:
            confirm("Add all this?", without_a_terminal="Nothing was added. Add --yes to go ahead.")
        connection.request("memory_adopt", **fields, really=True)
        for batch in in_batches(notes):
            connection.request("memory_import", messages=batch)
    return show(report | {"added": True}, "Added. `melian memory list` shows it.", as_json)


def _preview(found: AssistantMemory, plan: dict[str, Any], notes: list[dict[str, str]]) -> str:
    """All that can reach a prompt unasked is shown in full."""
    persona, lines = plan["persona"], [f"Found the memory of {_NAMES[found.source]}."]
    for heading, entries in (
        (f"Core memory, as the section {plan['section']}", plan["core"]),
        (count(len(plan["facts"]), "fact"), plan["facts"]),
        (f"The persona, about {persona['tokens']} tokens in every request", persona["text"].splitlines()),
        ("Left out, as a starter file's own text", [shorten(line, 100) for line in found.unfilled]),
    ):
        lines += [f"\n{heading}:", *(f"  {entry}" for entry in entries)] if entries else []
    remarks = [
        persona["cut"] and f"Left out of the persona, to keep it short: its last {count(persona['cut'], 'line')}.",
        persona["kept_own"] and "personality/persona.md is there already, and stays as it is.",
        notes and f"For search only: {count(len(notes), 'dated note')}.",
        plan["known"] and f"Known already: {plan['known']:,}.",
        *(f"Skipped as looking like a secret: {number} in {name}." for name, number in Counter(found.skipped).items()),
    ]
    return "\n".join([*lines, *([""] if any(remarks) else []), *map(str, filter(None, remarks))])
