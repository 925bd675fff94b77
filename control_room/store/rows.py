"""Records as table rows: one column per field, with JSON for the fields that nest."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from control_room.model import Message, Request, new_id

R = TypeVar("R", bound=msgspec.Struct)
Identified = TypeVar("Identified", Message, Request)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def save(db: sqlite3.Connection, table: str, record: msgspec.Struct) -> None:
    """Insert a record, or update the row that has the same first field."""
    key, *others = names = [f'"{name}"' for name in record.__struct_fields__]
    db.execute(
        f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))}) "
        f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{n} = excluded.{n}' for n in others)}",
        [_cell(value) for value in msgspec.structs.astuple(record)],
    )


def add(db: sqlite3.Connection, table: str, record: Identified) -> Identified:
    """Insert a new record. Ids are short, so one that is taken is drawn again."""
    while db.execute(f"SELECT 1 FROM {table} WHERE id = ?", (record.id,)).fetchone():
        record = msgspec.structs.replace(record, id=new_id())
    save(db, table, record)
    return record


def records(shape: type[R], rows: Iterable[sqlite3.Row]) -> list[R]:
    names = list(zip(shape.__struct_fields__, shape.__struct_encode_fields__, strict=True))
    return [
        msgspec.convert({wire: row[name] for name, wire in names}, shape, strict=False)
        for row in rows
    ]


def _cell(value: Any) -> Any:
    return as_json(value) if isinstance(value, dict | tuple | msgspec.Struct) else value
