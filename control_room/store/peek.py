"""Reading a stopped room's database, without changing it."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from control_room.errors import RoomError
from control_room.model import AuditEntry, Message, Turn
from control_room.store import audit
from control_room.store.rows import records


def peek_fact(path: Path, key: str) -> Any:
    with _reading(path) as db:
        row = db and db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def peek_history(path: Path, limit: int) -> tuple[list[Message], list[Turn], list[AuditEntry]]:
    with _reading(path) as db:
        if db is None:
            return [], [], []
        latest = "SELECT * FROM {} ORDER BY seq DESC LIMIT ?"
        return (
            records(Message, db.execute(latest.format("messages"), (limit,)))[::-1],
            records(Turn, db.execute(latest.format("turns"), (limit,)))[::-1],
            audit.entries(db, limit, [], None),
        )


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection | None]:
    if not path.exists():
        yield None
        return
    try:
        db = sqlite3.connect(
            f"{path.as_uri()}?mode=ro", uri=True, detect_types=sqlite3.PARSE_DECLTYPES
        )
        with contextlib.closing(db):
            db.row_factory = sqlite3.Row
            yield db
    except sqlite3.Error as error:
        raise RoomError(f"Cannot read the room's database {path}: {error}.") from None
