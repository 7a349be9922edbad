"""Queries that only read, across tables, for what clients are shown."""

from melian.sdk.host.database import Connection, Row
from melian.store.sqlite import rows
from melian.store.turns import SPOKEN


def history(db: Connection, conversation: str) -> list[Row]:
    """What the owner and Melian said to each other, in order."""
    sql = f"""SELECT role, content, time FROM (
                  SELECT 'user' AS role, text AS content, time, id AS turn, 0 AS place FROM turns
                  WHERE conversation = ?1 AND {SPOKEN} AND text != ''
                  UNION ALL
                  SELECT role, content, messages.time, turn, messages.id FROM messages JOIN turns ON turns.id = turn
                  WHERE conversation = ?1 AND {SPOKEN} AND role = 'assistant' AND content != '' AND within = '')
              ORDER BY turn, place"""
    return rows(db, sql, (conversation,))
