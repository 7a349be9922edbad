"""The `watch` op: how the daemon is, and what becomes due. It takes nothing from the outbox."""

import asyncio
import json
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Any

from melian.agent.safety.approvals import Approvals
from melian.agent.tools.registry import Registry
from melian.daemon.delivery.outbox import Outbox
from melian.daemon.delivery.plain_text import as_plain_text
from melian.daemon.plugins.health import TROUBLE
from melian.daemon.rpc.protocol import Client
from melian.daemon.status import Status
from melian.daemon.turns.lanes import Lanes
from melian.sdk import Address, Connection, Host
from melian.sdk.chunks import TextChunk

_BACKLOG = timedelta(days=1)
_PAUSING = {"pause", "resume", "paused"}
_LONGEST_NOTICE = 2_000
# From the turns, since another client may empty the outbox first. A fault goes to two channels, and counts once.
_NOTICES = """
    SELECT turns.id, key, substr(content, 1, :longest) AS text, messages.marked
    FROM turns JOIN messages ON messages.turn = turns.id
    WHERE turns.id IN (SELECT id FROM turns WHERE id > :after UNION SELECT value FROM json_each(:waiting))
    AND origin = 'notice' AND (key NOT LIKE 'notice:fault:%' OR channel = :terminal) ORDER BY turns.id"""


@dataclass
class _Place:
    """How far one client has been told."""

    after: int
    waiting: list[int]
    questions: set[str] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Watch:
    host: Host
    registry: Registry
    lanes: Lanes
    outbox: Outbox
    approvals: Approvals
    status: Status

    async def watch(self, client: Client) -> None:
        """Sends `state` now and at each change, and `due` as there is something to tell, until the client leaves."""
        tasks = [asyncio.create_task(client.gone()), asyncio.create_task(self._follow(client))]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _follow(self, client: Client) -> None:
        place, last = await self.host.db.transaction(self._start), None
        with self.outbox.waking() as wake, self.lanes.waking(wake):
            while True:
                quiet_until, now = self.outbox.quiet_until(), self.host.clock.now().astimezone(self.host.zone)
                if (state := await self._state()) != last:
                    await client.send(last := state)
                if due := await self._due(place, quiet=quiet_until is not None):
                    await client.send({"type": "due", "notices": due})
                midnight = datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)
                await self.host.clock.sleep_until(min(midnight, quiet_until or midnight), wake)

    def _start(self, db: Connection) -> _Place:
        since = (self.host.clock.now() - _BACKLOG).timestamp()
        newest = db.execute("SELECT coalesce(max(id), 0) FROM turns").fetchone()[0]
        return _Place(newest, [row[0] for row in db.execute("SELECT turn FROM outbox WHERE time > ?", (since,))])

    async def _state(self) -> dict[str, Any]:
        working, status = bool(self.lanes.live), await self.status()
        questions = [approval.chunk() for approval in await self.approvals.pending()]
        return {
            "type": "state",
            "working": working,
            "approvals": [{"id": each.id, "reason": each.reason, "preview": each.preview} for each in questions],
            "today": status["today"],
            "budget": status["budget"],
            "trouble": {name: health for name, health in status["plugins"].items() if health["state"] in TROUBLE},
            "paused": {
                name: bool((await commands["paused"](ctx)).rows)
                for name, ctx in list(self.registry.running.items())
                if (commands := self.registry.plugins[name].commands).keys() >= _PAUSING
            },
        }

    async def _due(self, place: _Place, *, quiet: bool) -> list[dict[str, str]]:
        def read(db: Connection) -> tuple[list[Any], set[int], set[int]]:
            where = {"after": place.after, "waiting": json.dumps(place.waiting), "terminal": Address().channel}
            notices = db.execute(_NOTICES, where | {"longest": _LONGEST_NOTICE}).fetchall()
            place.after = db.execute("SELECT coalesce(max(id), 0) FROM turns").fetchone()[0]
            held = {row[0] for row in db.execute("SELECT turn FROM outbox WHERE ? AND NOT urgent", (quiet,))}
            asking = {row[0] for row in db.execute("SELECT id FROM turns WHERE state != 'done' AND state = 'waiting'")}
            return notices, held, asking - held

        notices, held, asking = await self.host.db.transaction(read)
        place.waiting = [row["id"] for row in notices if row["id"] in held]
        due = [
            _notice(row["key"], "notice", as_plain_text([TextChunk(row["text"])], marked=bool(row["marked"])))
            for row in notices
            if row["id"] not in held
        ]
        pending = {f"approval:{each.turn}:{each.code}": each for each in await self.approvals.pending()}
        place.questions &= pending.keys()
        for key, approval in pending.items():
            if approval.turn in asking and key not in place.questions:
                place.questions.add(key)
                due.append(_notice(key, "approval", approval.chunk().preview[:_LONGEST_NOTICE]))
        return due


def _notice(key: str, kind: str, text: str) -> dict[str, str]:
    return {"key": key, "kind": kind, "text": text}
