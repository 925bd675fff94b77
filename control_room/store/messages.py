"""Holds the queries on messages. Each is queued when called, and its result can be awaited."""

from __future__ import annotations

import asyncio
import time
from asyncio import Future
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any

from control_room.model import WAITING, Conversation, Message
from control_room.store.database import Database, Warn
from control_room.store.rows import as_json, first, records, save, save_all
from control_room.store.search import matching
from control_room.store.writer import Job

GATHER = 0.01
"""How long writes that nobody waits for are gathered, so that many share one commit."""
_WAITING = "status IN ('queued', 'held', 'delivering')"
"""Spelt as in the index of them, or SQLite would not use that."""
_FEW = 5000


class MessageStore(Database):
    def __init__(self, path: Path, warn: Warn) -> None:
        super().__init__(path, warn)
        self._gathered: dict[str, Message] = {}
        self._gathered_posts: list[Sequence[Message]] = []
        self._timer: asyncio.TimerHandle | None = None

    def _queue(self, job: Job) -> Future[Any]:
        self._write_gathered()  # Whatever was gathered came first.
        return super()._queue(job)

    async def close(self) -> None:
        self._write_gathered()
        await super().close()

    # Writing

    def add_posts(self, posts: Sequence[Sequence[Message]], source: str | None) -> Future[bool]:
        """Store posts together. False, and nothing is stored, if `source` was stored before."""

        def work(db: Connection) -> bool:
            if source and not claim(db, source):
                return False
            for post in posts:
                _note_post(db, post)
                save_all(db, "messages", post)
            return True

        return self.run(work)

    def update_messages(self, messages: Sequence[Message]) -> Future[None]:
        return self.keep(lambda db: save_all(db, "messages", messages))

    def gather(self, messages: Sequence[Message], *, new: bool = False) -> None:
        """Write these shortly, and before any later query. `new` says that they are one post."""
        for message in messages:
            self._gathered[message.id] = message
        if new:
            self._gathered_posts.append(messages)
        if self._timer is None:
            self._timer = self._loop.call_later(GATHER, self._write_gathered)

    def _write_gathered(self) -> None:
        if self._timer is None:
            return
        self._timer.cancel()
        messages, posts = list(self._gathered.values()), self._gathered_posts
        self._timer, self._gathered, self._gathered_posts = None, {}, []

        def work(db: Connection) -> None:
            for post in posts:
                _note_post(db, post)
            save_all(db, "messages", messages)

        self.keep(work)

    def claim_source(self, source: str) -> Future[bool]:
        return self.run(lambda db: claim(db, source))

    def end_wait(self, ids: Iterable[str]) -> None:
        rows = [(id,) for id in ids]
        query = "DELETE FROM waits WHERE id = ?"
        self.keep(lambda db: db.executemany(query, rows).rowcount)

    def forget_messages(self, name: str) -> Future[int]:
        query = 'DELETE FROM messages WHERE sender = ?1 COLLATE NOCASE OR "to" = ?1 COLLATE NOCASE'
        return self.run(lambda db: db.execute(query, (name,)).rowcount)

    # Reading

    def messages(
        self,
        limit: int,
        *,
        channel: str | None = None,
        direct: bool = False,
        thread: str | None = None,
        sender: str | None = None,
        to: str | None = None,
        since: float | None = None,
        statuses: Sequence[str] = (),
        earliest: bool = False,
    ) -> Future[list[Message]]:
        """Return the latest matching messages, or the `earliest`, with the oldest first."""
        optional = {
            "thread = ?": thread,
            "sender = ? COLLATE NOCASE": sender,
            '"to" = ? COLLATE NOCASE': to,
            "+created >= ?": since,
        }
        tests: dict[str, object] = {t: value for t, value in optional.items() if value is not None}
        if channel is not None or direct:
            tests["channel IS ?"] = channel
        conditions, values, table = [*tests], [*tests.values(), *statuses], "messages"
        if statuses:
            conditions.append(f"status IN ({', '.join('?' * len(statuses))})")
        if statuses and set(statuses) <= set(WAITING):
            conditions.append(_WAITING)
            table += " INDEXED BY messages_waiting"
        query = (
            f"SELECT * FROM {table} WHERE {' AND '.join([*conditions, 'seq >= ?'])} "
            f"ORDER BY seq {'ASC' if earliest else 'DESC'} LIMIT ?"
        )

        def work(db: Connection) -> list[Message]:
            rows = db.execute(query, (*values, _first_since(db, since), limit or -1))
            return records(Message, rows)[:: 1 if earliest else -1]

        return self.run(work)

    def message(self, id: str) -> Future[Message | None]:
        query = "SELECT * FROM messages WHERE id = ?"
        return self.run(lambda db: first(Message, db.execute(query, (id,))))

    def message_from_link(self, sender: str, room_id: str, id: str) -> Future[Message | None]:
        """Return the latest record of a message that has this id in a linked room."""
        query = (
            "SELECT * FROM messages WHERE sender = ? COLLATE NOCASE "
            "AND json_extract(meta, '$.origin.room_id') = ? "
            "AND json_extract(meta, '$.origin.id') = ? ORDER BY seq DESC LIMIT 1"
        )
        return self.run(lambda db: first(Message, db.execute(query, (sender, room_id, id))))

    def has_source(self, source: str) -> Future[bool]:
        query = "SELECT 1 FROM sources WHERE key = ?"
        return self.run(lambda db: db.execute(query, (source,)).fetchone() is not None)

    def waiting_messages(self) -> Future[list[Message]]:
        query = f"SELECT * FROM messages WHERE {_WAITING} ORDER BY seq"
        return self.run(lambda db: records(Message, db.execute(query)))

    def awaited_messages(self) -> Future[list[Message]]:
        query = "SELECT messages.* FROM waits CROSS JOIN messages USING (id) ORDER BY seq"
        return self.run(lambda db: records(Message, db.execute(query)))

    async def search(self, words: Sequence[str], limit: int) -> list[Message]:
        """Return the latest messages that hold every word, oldest first."""

        def work(db: Connection) -> list[Message]:
            rows = matching(db, "messages", words, searched_text)
            return records(Message, islice(rows, limit or None))

        return (await self.read(work))[::-1]

    def thread_sizes(self, threads: Sequence[str]) -> Future[dict[str, int]]:
        query = (
            "SELECT thread, posts FROM conversations "
            "WHERE thread IN (SELECT value FROM json_each(?))"
        )
        return self.run(lambda db: dict(db.execute(query, (as_json(threads),))))

    def conversations(self, limit: int) -> Future[list[Conversation]]:
        query = "SELECT * FROM conversations ORDER BY updated DESC LIMIT ?"
        return self.run(lambda db: records(Conversation, db.execute(query, (limit,))))


def searched_text(row: Row) -> str:
    """Return the parts of a stored message that a search looks at."""
    fields = (row[key] for key in ("body", "original", "thread", "sender", "to"))
    return " ".join(filter(None, fields))


def claim(db: Connection, source: str) -> bool:
    """Record a source as acted on, and return whether this is the first time."""
    query = "INSERT OR IGNORE INTO sources VALUES (?, ?)"
    return db.execute(query, (source, time.time())).rowcount > 0


def _first_since(db: Connection, since: float | None) -> int:
    """Return the row at which a search back to `since` can stop, or 0 among many rows.

    Among many, the search soon has enough anyway.
    """
    if not since:
        return 0
    query = "SELECT count(*), min(seq) FROM (SELECT seq FROM messages WHERE created >= ? LIMIT ?)"
    count, seq = db.execute(query, (since, _FEW)).fetchone()
    return 0 if count == _FEW else seq or 1 << 62


def _note_post(db: Connection, post: Sequence[Message]) -> None:
    head = post[0]
    if head.deadline:
        db.executemany("INSERT INTO waits VALUES (?)", [(message.id,) for message in post])
    if head.thread:
        row = db.execute("SELECT * FROM conversations WHERE thread = ?", (head.thread,)).fetchone()
        people = [*(row["people"] if row else ()), head.sender, *(m.to for m in post)]
        summary = Conversation(
            thread=head.thread,
            people=tuple(dict.fromkeys(people)),
            posts=(row["posts"] if row else 0) + 1,
            updated=head.created,
        )
        save(db, "conversations", summary)
