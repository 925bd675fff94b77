"""The whole history: writing it out, and removing what is old. Nothing that is still open goes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from sqlite3 import Connection, Row

import msgspec

from control_room.model import Json, Message, Turn
from control_room.store import audit
from control_room.store.rows import record

STEP = 1000
"""Rows in one transaction, so that deliveries go on between two."""

_OLD = {
    # A file that was stored as the room died is still in its outbox, so the last hour's keys stay.
    # Those of tasks and of messages from outside stay for good: they may be offered again.
    "sources": (
        "key >= 'outbox:' AND key < 'outbox;' "
        "AND created < min(?1, (SELECT max(created) FROM messages) - 3600)"
    ),
    "messages": (
        "created < ?1 AND status NOT IN ('queued', 'held', 'delivering') "
        "AND id NOT IN (SELECT id FROM waits)"
    ),
    "requests": "decided < ?1",
    "turns": "ended < ?1 AND status NOT IN ('working', 'cut off')",
    "conversations": "updated < ?1",
    "threads": (
        "mode = 'multi-threaded' AND status != 'working' AND max(started_at, "
        "coalesce(last_turn_at, '')) < strftime('%Y-%m-%dT%H:%M:%f', ?1, 'unixepoch')"
    ),
}
TABLES = tuple(_OLD)
REPORTED = {"messages": "messages", "requests": "decisions", "turns": "turns"}


def entries(db: Connection) -> Iterator[Json]:
    """Every message, then every decision, then every turn, each oldest first."""
    kinds: tuple[tuple[str, str, Callable[[Row], object]], ...] = (
        ("message", "messages", lambda row: record(Message, row)),
        ("decision", "requests WHERE decision IS NOT NULL", audit.entry),
        ("turn", "turns", lambda row: record(Turn, row)),
    )
    for kind, source, read in kinds:
        for row in db.execute(f"SELECT * FROM {source} ORDER BY seq"):
            yield {"type": kind, **msgspec.to_builtins(read(row))}


def count_old(db: Connection, table: str, before: float) -> int:
    query = f"SELECT count(*) FROM {table} WHERE {_OLD[table]}"
    return int(db.execute(query, (before,)).fetchone()[0])


def remove_some(db: Connection, table: str, before: float) -> int:
    key = "key" if table == "sources" else "rowid"
    some = f"SELECT {key} FROM {table} WHERE {_OLD[table]} LIMIT {STEP}"
    return db.execute(f"DELETE FROM {table} WHERE {key} IN ({some})", (before,)).rowcount


def shrink_some(db: Connection) -> bool:
    """Give the space of removed rows back to the disk. False when that is done."""
    for index in ("messages_words", "requests_words"):
        changes = db.total_changes
        db.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', -200)")
        if db.total_changes - changes > 1:
            return True
    (free,) = db.execute("PRAGMA freelist_count").fetchone()
    for _ in range(min(free, STEP)):
        db.execute("PRAGMA incremental_vacuum(1)")
    return bool(db.execute("PRAGMA freelist_count").fetchone()[0] < free)
