"""Stores the tokens of each model request, and adds them up by day, by time and by task."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from sqlite3 import Connection, Row

from msgspec.structs import astuple

from control_room.model.spending import Charge, ChargeGroup, Tokens
from control_room.store.rows import as_json

_GROUP = ", ".join(ChargeGroup.__struct_fields__)
_AMOUNTS = (*Tokens.__struct_fields__, "dollars")
_SUMS = ", ".join(f"sum({name}) AS {name}" for name in _AMOUNTS)
_COLUMNS = f"{_GROUP}, {', '.join(_AMOUNTS)}"
_MARKS = ", ".join("?" for _ in (*ChargeGroup.__struct_fields__, *_AMOUNTS))
_ADD_TO_DAY = f"INSERT INTO charge_days ({_COLUMNS}) VALUES ({_MARKS}) ON CONFLICT DO UPDATE SET "
_ADD_TO_DAY += ", ".join(f"{name} = {name} + excluded.{name}" for name in _AMOUNTS)


def add(db: Connection, charges: Iterable[Charge]) -> None:
    for charge in charges:
        values = (*astuple(charge.group), *astuple(charge.tokens), charge.dollars)
        query = f"INSERT INTO charges ({_COLUMNS}, time, task) VALUES ({_MARKS}, ?, ?)"
        db.execute(query, (*values, charge.time, charge.task))
        db.execute(_ADD_TO_DAY, values)


def by_day(db: Connection, period: int, today: str) -> list[Charge]:
    """Return the daily sums of one period, and today's of any period."""
    query = "SELECT *, 0 AS time, NULL AS task FROM charge_days WHERE period = ? OR day = ?"
    return _charges(db.execute(query, (period, today)))


def since(db: Connection, moment: float) -> list[Charge]:
    """Return the sums of what was charged from a moment on, by group."""
    return _sums(db, "NULL", "INDEXED BY charges_by_time WHERE time >= ?", moment)


def of_tasks(db: Connection, ids: Sequence[str]) -> list[Charge]:
    """Return the sums of all that was charged for some tasks, by group and task."""
    return _sums(db, "task", "WHERE task IN (SELECT value FROM json_each(?))", as_json(ids))


def latest_tasks(db: Connection, limit: int) -> list[str]:
    """Return the ids of the tasks that were charged for most recently, the latest first."""
    query = (
        "SELECT task FROM charges WHERE task IS NOT NULL "
        "GROUP BY task ORDER BY max(rowid) DESC LIMIT ?"
    )
    return [task for (task,) in db.execute(query, (limit or -1,))]


def _sums(db: Connection, task: str, condition: str, value: object) -> list[Charge]:
    columns = f"{task} AS task, {_GROUP}, max(time) AS time, {_SUMS}"
    query = f"SELECT {columns} FROM charges {condition} GROUP BY 1, {_GROUP}"
    return _charges(db.execute(query, (value,)))


def _charges(rows: Iterable[Row]) -> list[Charge]:
    return [
        Charge(
            ChargeGroup(*(row[name] for name in ChargeGroup.__struct_fields__)),
            Tokens(*(row[name] for name in Tokens.__struct_fields__)),
            row["time"],
            row["task"],
            row["dollars"],
        )
        for row in rows
    ]
