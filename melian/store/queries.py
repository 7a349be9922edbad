"""Short ways to read a query's answer."""

from typing import Any

from melian.sdk.host.database import Connection, Parameters, Row


def rows(db: Connection, sql: str, parameters: Parameters = ()) -> list[Row]:
    return db.execute(sql, parameters).fetchall()


def first(db: Connection, sql: str, parameters: Parameters = ()) -> Row | None:
    return next(iter(rows(db, sql, parameters)), None)


def column(db: Connection, sql: str, parameters: Parameters = ()) -> list[Any]:
    return [row[0] for row in rows(db, sql, parameters)]
