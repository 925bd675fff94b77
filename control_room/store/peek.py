"""Reads a stopped room's database, without changing it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from control_room.model import AuditEntry, Message, Turn
from control_room.store import audit
from control_room.store.connection import reading
from control_room.store.rows import records


def peek_fact(path: Path, key: str) -> Any:
    if not path.exists():
        return None
    with reading(path) as db:
        row = db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def peek_audit(path: Path, limit: int) -> list[AuditEntry]:
    """Return the latest decisions, oldest first. A limit of 0 means all."""
    if not path.exists():
        return []
    with reading(path) as db:
        return audit.entries(db, limit, [], None)


def peek_history(path: Path, limit: int) -> tuple[list[Message], list[Turn], list[AuditEntry]]:
    if not path.exists():
        return [], [], []
    with reading(path) as db:
        latest = "SELECT * FROM {} ORDER BY seq DESC LIMIT ?"
        return (
            records(Message, db.execute(latest.format("messages"), (limit,)))[::-1],
            records(Turn, db.execute(latest.format("turns"), (limit,)))[::-1],
            audit.entries(db, limit, [], None),
        )
