"""Reads listings of any length one record at a time, oldest first. A limit of 0 means all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from sqlite3 import Connection, Row

from control_room.model import AuditEntry, Message
from control_room.model.turns import Thread
from control_room.store import audit
from control_room.store.messages import searched_text
from control_room.store.rows import as_json, record
from control_room.store.search import matching
from control_room.store.threads import newest_rows


def messages(db: Connection, limit: int, words: Sequence[str] = ()) -> Iterator[Message]:
    """Yield the latest messages that hold every word."""
    if words:
        newest = matching(db, "messages", words, searched_text)
    else:
        newest = db.execute("SELECT seq FROM messages ORDER BY seq DESC")
    return (record(Message, row) for row in _oldest_first(db, "messages", newest, limit))


def conversation(db: Connection, name: str) -> Iterator[Message]:
    """Yield the messages of a thread or, if there is no such thread, of the `#channel`."""
    is_thread = db.execute("SELECT 1 FROM messages WHERE thread = ?", (name,)).fetchone()
    if name.startswith("#") and not is_thread:
        column, value = "channel", name[1:].casefold()
    else:
        column, value = "thread", name
    for row in db.execute(f"SELECT * FROM messages WHERE {column} = ? ORDER BY seq", (value,)):
        yield record(Message, row)


def decisions(
    db: Connection, limit: int, words: list[str], agent: str | None
) -> Iterator[AuditEntry]:
    """Yield the latest decisions that hold every word."""
    newest = audit.newest_rows(db, words, agent)
    return map(audit.entry, _oldest_first(db, "requests", newest, limit))


def threads(db: Connection, limit: int, agent: str | None) -> Iterator[Thread]:
    """Yield the most recently active threads of turns."""
    rows = _oldest_first(db, "threads", newest_rows(db, agent), limit)
    return (record(Thread, row) for row in rows)


def _oldest_first(db: Connection, table: str, newest: Iterable[Row], limit: int) -> Iterator[Row]:
    """Return the first `limit` of some rows in reverse, holding only their numbers meanwhile."""
    numbers = [row["seq"] for row in islice(newest, limit if limit > 0 else None)]
    query = f"SELECT {table}.* FROM json_each(?) AS n CROSS JOIN {table} ON {table}.rowid = n.value"
    return db.execute(query, (as_json(numbers[::-1]),))
