"""What Melian has spent and done, and what its plugins have to show."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from melian.agent.tools.registry import Registry
from melian.daemon.ops.conversations import NEWEST, PageSize, local_time
from melian.daemon.rpc.protocol import Client, NotFound
from melian.daemon.rpc.server import Operation
from melian.sdk import Host, Row
from melian.sdk.text import shorten

_LONGEST_RESULT = 500
_CALLS = """
    SELECT said.id, said.time, said.result, substr(said.content, 1, 4000) AS content, turns.origin, turns.channel,
           turns.conversation, allowed_by, answer.channel AS answered_on, asked.code,
           (SELECT call.value FROM messages AS step, json_each(step.tool_calls) AS call
            WHERE step.turn = said.turn AND json_extract(call.value, '$.id') = said.call_id) AS call
    FROM (SELECT *, json_extract(result, '$.call_id') AS call_id FROM messages
          WHERE role = 'tool' AND id < ? ORDER BY id DESC LIMIT ?) AS said
    JOIN turns ON turns.id = said.turn
    LEFT JOIN journal ON journal.turn = said.turn AND journal.call_id = said.call_id
    LEFT JOIN approvals AS asked ON asked.id = (
        SELECT max(approvals.id) FROM approvals, json_each(items) AS item WHERE approvals.turn = said.turn
        AND (json_extract(item.value, '$.call_id') = said.call_id OR allowed_by = 'approval ' || code))
    LEFT JOIN turns AS answer ON answer.id = asked.answered_by
    ORDER BY said.id DESC"""


@dataclass(frozen=True, eq=False)
class Reports:
    host: Host
    registry: Registry

    def by_name(self) -> dict[str, Operation]:
        operations: list[Operation] = [self.usage_by_day, self.activity, self.views, self.view]
        return {operation.__name__: operation for operation in operations}

    async def usage_by_day(
        self, client: Client, days: Annotated[int, Field(ge=1, le=366)] = 30
    ) -> list[dict[str, Any]]:
        """Each of the owner's last days, oldest first, with what each model used on it."""
        zone = self.host.zone
        today = self.host.clock.now().astimezone(zone).date()
        dates = [today + timedelta(days=offset) for offset in range(1 - days, 2)]
        midnights = [datetime.combine(date, time(), zone).timestamp() for date in dates]
        rows = await self.host.db.rows(
            """SELECT day.key AS day, model, count(*) AS calls, sum(input_tokens) AS input_tokens,
                      sum(output_tokens) AS output_tokens, total(cost) AS cost, total(seconds) AS seconds
               FROM json_each(?) AS day CROSS JOIN usage
               ON time >= json_extract(day.value, '$[0]') AND time < json_extract(day.value, '$[1]')
               GROUP BY day.key, model""",
            (json.dumps(list(pairwise(midnights))),),
        )
        report: list[dict[str, Any]] = [{"day": date.isoformat(), "models": []} for date in dates[:-1]]
        for row in map(dict, rows):
            report[row.pop("day")]["models"].append(row)
        return report

    async def activity(self, client: Client, before: int = NEWEST, limit: PageSize = 50) -> list[dict[str, Any]]:
        """Every tool call, the latest first, with what allowed it or who refused it."""
        return [self._call(row) for row in await self.host.db.rows(_CALLS, (before, limit))]

    async def views(self, client: Client) -> list[dict[str, str]]:
        plugins = [self.registry.plugins[name] for name in sorted(self.registry.running)]
        return [
            {"plugin": each.name, "title": each.name.capitalize(), "icon": each.icon} for each in plugins if each.show
        ]

    async def view(self, client: Client, plugin: str) -> dict[str, Any]:
        context = self.registry.running.get(plugin)
        if context is None or (show := self.registry.plugins[plugin].show) is None:
            raise NotFound(
                f"No running plugin called {plugin} has a view. {self.registry.down.get(plugin, '')}".strip()
            )
        return asdict(await show(context))

    def _call(self, row: Row) -> dict[str, Any]:
        result = json.loads(row["result"])
        return {
            **{key: row[key] for key in ("id", "origin", "channel", "conversation", "allowed_by", "answered_on")},
            "time": local_time(self.host, row["time"]),
            "name": result["name"],
            "args": json.loads(row["call"] or "{}").get("args", {}),
            "status": result["status"],
            "failed": result.get("failed", False),
            "result": result["receipt"] if result["changed"] else shorten(row["content"], _LONGEST_RESULT),
            "approval": row["code"],
        }
