"""Holds the queries on turns and threads.

An agent can be in many channels with one conversation, so here a single thread goes by the agent's
name alone, and shows the channel of its latest turn.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from sqlite3 import Connection, Row

from msgspec.structs import asdict, replace

from control_room.model import Turn
from control_room.model.turns import Thread, ThreadRecord, fold
from control_room.store.rows import first, records, save


class _Row(Thread, frozen=True):
    key: str
    """The first field, as `save` needs it to be: those of `Thread` are by keyword only."""


def write(db: Connection, record: ThreadRecord, turn: Turn | None = None) -> Thread:
    """Store a turn and its thread in one transaction, so that a crash cannot count it twice."""
    key = record.name or record.channel
    if record.mode == "multi-threaded":
        key += f"/{record.thread_id or uuid.uuid4()}"
    thread = replace(fold(find(db, key), record), channel=record.channel)
    save(db, "threads", _Row(key=key, **asdict(thread)))
    if turn:
        save(db, "turns", turn)
    return thread


def find(db: Connection, key: str) -> Thread | None:
    return first(Thread, db.execute("SELECT * FROM threads WHERE key = ?", (key,)))


def clear_session(db: Connection, name: str) -> None:
    db.execute("UPDATE threads SET session = NULL WHERE key = ?", (name,))


def latest(db: Connection, agent: str | None, limit: int) -> list[Thread]:
    return records(Thread, newest_rows(db, agent, limit))[::-1]


def newest_rows(db: Connection, agent: str | None, limit: int = 0) -> Iterator[Row]:
    """Return the rows of an agent's threads, or everyone's, the most recently active first."""
    whose = "?1 IS NULL" if agent is None else "name = ?1 COLLATE NOCASE"
    query = (
        f"SELECT rowid AS seq, * FROM threads WHERE {whose} "
        "ORDER BY max(started_at, coalesce(last_turn_at, '')) DESC LIMIT ?2"
    )
    return db.execute(query, (agent, limit or -1))
