"""The room's queries. Each is queued when called, and its result can be awaited."""

from __future__ import annotations

import time
from asyncio import Future
from collections.abc import Callable, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from control_room.model import (
    OPERATOR,
    SYSTEM,
    Conversation,
    Decision,
    Message,
    Request,
    Turn,
)
from control_room.store.database import Database
from control_room.store.rows import add, as_json, records, save

MOST_UNREAD = 1000
"""How far back unread posts are counted, in records per channel."""


class Store(Database):
    def __init__(self, path: Path, on_failure: Callable[[BaseException], None]) -> None:
        super().__init__(path)
        self._on_failure = on_failure

    def unawaited(self, write: Future[Any]) -> None:
        """For a write that nothing has to wait for: a failure is still reported."""

        def check(done: Future[Any]) -> None:
            if not done.cancelled() and (error := done.exception()):
                self._on_failure(error)

        write.add_done_callback(check)

    # Messages

    def add_post(self, post: Sequence[Message], source: str | None) -> Future[list[Message]]:
        """Store the records of one post. Gives none back if `source` was stored before."""

        def work(db: Connection) -> list[Message]:
            if source and not _claim(db, source):
                return []
            if post[0].thread:
                _count_post(db, post[0].thread, post)
            return [add(db, "messages", message) for message in post]

        return self.run(work)

    def update_messages(self, messages: Sequence[Message]) -> Future[None]:
        def work(db: Connection) -> None:
            for message in messages:
                save(db, "messages", message)

        return self.run(work)

    def messages(
        self,
        limit: int,
        *,
        channel: str | None = None,
        direct: bool = False,
        thread: str | None = None,
    ) -> Future[list[Message]]:
        tests = ["1"]
        if channel is not None or direct:
            tests.append("channel IS :channel")
        if thread is not None:
            tests.append("thread = :thread")
        query = f"SELECT * FROM messages WHERE {' AND '.join(tests)} ORDER BY seq DESC LIMIT :limit"
        values = {"channel": channel, "thread": thread, "limit": limit or -1}
        return self.run(lambda db: records(Message, db.execute(query, values))[::-1])

    def waiting_messages(self) -> Future[list[Message]]:
        query = (
            "SELECT * FROM messages WHERE status IN ('queued', 'held', 'delivering') ORDER BY seq"
        )
        return self.run(lambda db: records(Message, db.execute(query)))

    def unread(self, since: dict[str, float]) -> Future[dict[str, int]]:
        query = (
            "SELECT count(DISTINCT post) FROM "
            "(SELECT * FROM messages WHERE channel IS ? ORDER BY seq DESC LIMIT ?) "
            "WHERE created > ? AND sender != ?"
        )
        return self.run(
            lambda db: {
                name: db.execute(query, (name or None, MOST_UNREAD, seen, OPERATOR)).fetchone()[0]
                for name, seen in since.items()
            }
        )

    def conversations(self, limit: int) -> Future[list[Conversation]]:
        query = "SELECT * FROM conversations ORDER BY updated DESC LIMIT ?"
        return self.run(lambda db: records(Conversation, db.execute(query, (limit,))))

    # Requests

    def add_request(self, request: Request) -> Future[Request]:
        return self.run(lambda db: add(db, "requests", request))

    def settle(self, request: str, decision: Decision) -> Future[Any]:
        query = "UPDATE requests SET decision = ?, decided = ? WHERE id = ? AND decision IS NULL"
        return self.run(
            lambda db: db.execute(query, (as_json(decision), time.time(), request)).rowcount
        )

    def decision(self, request: str) -> Future[Decision | None]:
        def work(db: Connection) -> Decision | None:
            row = db.execute("SELECT decision FROM requests WHERE id = ?", (request,)).fetchone()
            return Decision(**row[0]) if row and row[0] else None

        return self.run(work)

    # Turns

    def save_turn(self, turn: Turn) -> Future[None]:
        return self.run(lambda db: save(db, "turns", turn))

    def turns(self, agent: str, limit: int) -> Future[list[Turn]]:
        query = "SELECT * FROM turns WHERE agent = ? ORDER BY seq DESC LIMIT ?"
        return self.run(lambda db: records(Turn, db.execute(query, (agent, limit or -1)))[::-1])

    def close_unfinished(self) -> Future[list[Turn]]:
        """End what the last room left open, and list the turns that were cut off."""
        gone = as_json(Decision(behavior="withdrawn", by=SYSTEM, message="the room stopped"))

        def work(db: Connection) -> list[Turn]:
            db.execute(
                "UPDATE requests SET decision = ?, decided = ? WHERE decision IS NULL",
                (gone, time.time()),
            )
            unfinished = "status IN ('working', 'cut off')"
            db.execute(f"UPDATE turns SET status = 'cut off' WHERE {unfinished}")
            return records(Turn, db.execute(f"SELECT * FROM turns WHERE {unfinished} ORDER BY seq"))

        return self.run(work)

    # Facts

    def fact(self, key: str, default: Any = None) -> Future[Any]:
        def work(db: Connection) -> Any:
            row = db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
            return row[0] if row else default

        return self.run(work)

    def set_fact(self, key: str, value: object) -> Future[Any]:
        row = key, as_json(value)
        return self.run(lambda db: db.execute("REPLACE INTO facts VALUES (?, ?)", row).rowcount)


def _claim(db: Connection, source: str) -> bool:
    return db.execute("INSERT OR IGNORE INTO sources VALUES (?)", (source,)).rowcount > 0


def _count_post(db: Connection, thread: str, post: Sequence[Message]) -> None:
    row = db.execute("SELECT * FROM conversations WHERE thread = ?", (thread,)).fetchone()
    people = [*(row["people"] if row else ()), post[0].sender, *(m.to for m in post)]
    summary = Conversation(
        thread=thread,
        people=tuple(dict.fromkeys(people)),
        posts=(row["posts"] if row else 0) + 1,
        updated=post[0].created,
    )
    save(db, "conversations", summary)
