"""Reads the whole history, for writing it out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from sqlite3 import Connection, Row

import msgspec

from control_room.model import Json, Message, Turn
from control_room.store import audit
from control_room.store.rows import record


def entries(db: Connection) -> Iterator[Json]:
    """Yield every message, then every decision, then every turn, each oldest first."""
    kinds: tuple[tuple[str, str, Callable[[Row], object]], ...] = (
        ("message", "messages", lambda row: record(Message, row)),
        ("decision", "requests WHERE decision IS NOT NULL", audit.entry),
        ("turn", "turns", lambda row: record(Turn, row)),
    )
    for kind, source, read in kinds:
        for row in db.execute(f"SELECT * FROM {source} ORDER BY seq"):
            yield {"type": kind, **msgspec.to_builtins(read(row))}
