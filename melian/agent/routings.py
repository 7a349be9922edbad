"""Stores how a turn was routed: for its own resumption, for a repeated question, and for `melian audit`."""

import json
from dataclasses import asdict, fields

from melian.agent.turn import Routing, TurnContext
from melian.sdk.host.database import Connection


def save(db: Connection, context: TurnContext) -> None:
    if context.routing.model or context.routing.mode == "status":
        row = asdict(context.routing) | {
            "turn": context.turn.id,
            "offered": json.dumps(sorted(context.routing.offered)),
        }
        db.execute(f"INSERT OR REPLACE INTO routings ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)


def restore(db: Connection, context: TurnContext) -> None:
    """For a turn that has begun before."""
    (context.calls_made,) = db.execute(
        "SELECT count(*) FROM usage WHERE turn = ? AND ok", (context.turn.id,)
    ).fetchone()
    if row := db.execute("SELECT * FROM routings WHERE turn = ?", (context.turn.id,)).fetchone():
        context.routing = Routing(**{field.name: row[field.name] for field in fields(Routing)})
        context.routing.offered = set(json.loads(row["offered"]))
