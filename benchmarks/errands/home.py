"""The home in which errands are tried: a real daemon with reminders, lists and fake lights, on a stopped clock."""

import json
import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import structlog

from melian.sdk.testing import ScriptedModel
from melian.sdk.when import Schedule
from tests.plugins.lights.owner import done, register
from tests.plugins.lights.wiz_fake import Network
from tests.support.harness import InProcess, Reply, eventually

TASKS = [("butter", "shopping"), ("bananas", "shopping"), ("fix the bike puncture", None)]
TASKS += [("return the library books", None)]
JOBS = [("take the cat to the vet", "Friday at 3pm"), ("take my vitamins", "every day at 8am")]
JOBS += [("alarm", "every weekday at 7am"), ("alarm", "Saturday at 9:30am")]
LIGHTS = {"kitchen": ("kitchen light", False), "bedroom": ("bedroom lamp", True)}
_EMPTIED = ("job", "tasks", "tasks_empty_lists", "entries", "core_memory")


class Home:
    def __init__(self, melian: InProcess, network: Network) -> None:
        self.melian = melian
        self._bulbs = {room: register(melian, network.add(), name, room) for room, (name, _) in LIGHTS.items()}
        self._conversation = 0

    def reset(self, jobs: Sequence[Sequence[str]] = JOBS, tasks: Sequence[Sequence[str | None]] = TASKS) -> None:
        self._conversation += 1
        for table in _EMPTIED:
            self.melian.sql(f"DELETE FROM {table}")
        self.melian.sql("DELETE FROM sqlite_sequence WHERE name IN ('job', 'tasks')")
        for title, name in tasks:
            done(self.melian, "tasks_add", title=title, list=name)
        for text, when in jobs:
            done(self.melian, "create_job", prompt=text, when=when)
        for room, (_, on) in LIGHTS.items():
            self._bulbs[room].pilot = {"state": on, "dimming": 60}

    def ask(self, text: str) -> tuple[Reply, float]:
        """The reply, and the seconds to its first word or question."""
        with self.melian.connect() as connection:
            connection.socket.settimeout(None)
            began, chunks, waits = time.monotonic(), [], []
            for line in connection.send("ask", text=text, conversation=f"errand-{self._conversation}").lines:
                chunks.append(json.loads(line))
                waits += [time.monotonic() - began] if chunks[-1]["type"] in ("text", "approval", "done") else []
                if chunks[-1]["type"] == "done":
                    break
            return Reply(chunks), waits[0]

    def state(self) -> set[str]:
        """A line for each thing that an errand can change."""
        sql = self.melian.sql
        lines = [f"fact: {fact.text}" for fact in self.melian.run(self.melian.daemon.memory.archive.all())]
        lines += [f"fact: {row['text']}" for row in sql("SELECT text FROM core_memory")]
        lines += [f"list: {row['name']}" for row in sql("SELECT * FROM tasks_empty_lists")]
        for row in sql("SELECT * FROM tasks"):
            lines.append(f"task: {row['list']} / {row['title']} {row['state']} due {row['due']} #{row['id']}")
        for row in sql("SELECT * FROM job"):
            kind = "job" if row["kind"] == "reminder" else "scheduled prompt"
            lines.append(f"{kind}: {row['text']} @ {'paused' if row['paused'] else _runs(row)} #{row['id']}")
        for room, bulb in self._bulbs.items():
            lines.append(f"light: {room} {'on' if bulb.pilot['state'] else 'off'} {bulb.pilot['dimming']}")
        return set(lines)


def _runs(job: dict) -> str:
    """Such as "Thu 14 07:00 repeats Fri 15 07:00, Mon 18 07:00", or "Wed 03 Mar 09:00 once"."""
    schedule = Schedule.from_json(job["schedule"])
    first = datetime.fromtimestamp(job["snoozed_until"] or job["next_due"] or 0, UTC)
    if not schedule.repeats:
        return f"{moment(first)} once"
    second = schedule.next_after(first)
    return f"{moment(first)} repeats {moment(second)}, {moment(schedule.next_after(second))}"


def moment(run: datetime) -> str:
    return run.strftime("%a %d %H:%M" if run.month == 1 else "%a %d %b %H:%M")


@contextmanager
def home_with(models: dict) -> Iterator[Home]:
    """It is 10:00 on Wednesday 13 January 2027 there, and the zone is UTC."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    with tempfile.TemporaryDirectory(prefix="melian-") as folder, ScriptedModel() as unused, Network() as network:
        melian = InProcess(Path(folder) / "home", unused)
        melian.settings["models"] = models
        melian.configure(user={"timezone": "UTC"}, plugins={"wiz": network.settings}, embedded={"tiers": False})
        try:
            melian.start().indexed()
            eventually(lambda: {"lights", "wiz"} <= set(melian.daemon.registry.running), "the lights")
            yield Home(melian, network)
        finally:
            melian.stop()
