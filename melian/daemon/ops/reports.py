"""What Melian has spent and done."""

import json
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from melian.daemon.ops.operation import NEWEST, PageSize, local_time, operation
from melian.daemon.rpc.protocol import Client
from melian.daemon.wiring import Daemon
from melian.sdk import Row
from melian.sdk.text import shorten
from melian.store import reports

_LONGEST_RESULT = 500


@operation
async def melons(daemon: Daemon, client: Client) -> dict[str, Any]:
    return {"rows": daemon.melons.rows(), "text": daemon.melons.in_words()}


@operation
async def usage_by_day(
    daemon: Daemon, client: Client, days: Annotated[int, Field(ge=1, le=366)] = 30
) -> list[dict[str, Any]]:
    """Each of the owner's last days, oldest first, with what each model used on it."""
    zone = daemon.host.zone
    today = daemon.clock.now().astimezone(zone).date()
    dates = [today + timedelta(days=offset) for offset in range(1 - days, 2)]
    midnights = [datetime.combine(date, time(), zone).timestamp() for date in dates]
    rows = await daemon.store.run(reports.usage_by_day, list(pairwise(midnights)))
    report: list[dict[str, Any]] = [{"day": date.isoformat(), "models": []} for date in dates[:-1]]
    for row in map(dict, rows):
        report[row.pop("day")]["models"].append(row)
    return report


@operation
async def activity(daemon: Daemon, client: Client, before: int = NEWEST, limit: PageSize = 50) -> list[dict[str, Any]]:
    """Every tool call, the latest first, with what allowed it or who refused it."""
    return [_call(daemon, row) for row in await daemon.store.run(reports.tool_calls, before, limit)]


def _call(daemon: Daemon, row: Row) -> dict[str, Any]:
    result = json.loads(row["result"])
    return {
        **{key: row[key] for key in ("id", "origin", "channel", "conversation", "allowed_by", "answered_on")},
        "time": local_time(daemon, row["time"]),
        "name": result["name"],
        "args": json.loads(row["call"] or "{}").get("args", {}),
        "status": result["status"],
        "failed": result.get("failed", False),
        "result": result["receipt"] if result["changed"] else shorten(row["content"], _LONGEST_RESULT),
        "approval": row["code"],
    }
