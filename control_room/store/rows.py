"""Turns records into table rows and back: one column per field, with JSON for those that nest."""

from __future__ import annotations

import functools
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from control_room.model import Message
from control_room.model.meta import with_unknown_keys

R = TypeVar("R", bound=msgspec.Struct)
_PLAIN = {str, int, float, bool, type(None)}
_ROWS_AT_ONCE = 32  # Old SQLite takes at most 999 values in a statement.

sqlite3.register_converter("JSON", msgspec.json.decode)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def save(db: sqlite3.Connection, table: str, record: msgspec.Struct, without: str = "") -> None:
    """Insert a record, or update the row that has the same first field.

    `without` names a field that has no column.
    """
    cells = dict(zip(record.__struct_fields__, _cells(record), strict=True))
    cells.pop(without, None)
    db.execute(_upsert(table, tuple(cells)), list(cells.values()))


def save_all(db: sqlite3.Connection, table: str, records: Sequence[msgspec.Struct]) -> None:
    """Save records in few statements, since each one has to wait for the interpreter lock."""
    for start in range(0, len(records), _ROWS_AT_ONCE):
        some = records[start : start + _ROWS_AT_ONCE]
        cells = [cell for record in some for cell in _cells(record)]
        db.execute(_upsert(table, some[0].__struct_fields__, len(some)), cells)


def record(shape: type[R], row: sqlite3.Row) -> R:
    names = zip(shape.__struct_fields__, shape.__struct_encode_fields__, strict=True)
    found = msgspec.convert({wire: row[name] for name, wire in names}, shape, strict=False)
    if isinstance(found, Message) and msgspec.to_builtins(found.meta) != row["meta"]:
        return msgspec.structs.replace(found, meta=with_unknown_keys(found.meta, row["meta"]))
    return found


def records(shape: type[R], rows: Iterable[sqlite3.Row]) -> list[R]:
    return [record(shape, row) for row in rows]


def first(shape: type[R], rows: sqlite3.Cursor) -> R | None:
    row = rows.fetchone()
    return record(shape, row) if row else None


@functools.cache
def _upsert(table: str, fields: tuple[str, ...], rows: int = 1) -> str:
    key, *others = names = [f'"{name}"' for name in fields]
    values = ", ".join([f"({', '.join('?' * len(names))})"] * rows)
    return (
        f"INSERT INTO {table} ({', '.join(names)}) VALUES {values} "
        f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{n} = excluded.{n}' for n in others)}"
    )


def _cells(record: msgspec.Struct) -> list[Any]:
    values = msgspec.structs.astuple(record)
    return [value if type(value) in _PLAIN else as_json(value) for value in values]
