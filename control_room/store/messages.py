"""The queries on messages. Each is queued when called, and its result can be awaited."""

from __future__ import annotations

import asyncio
from asyncio import Future
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from control_room.model import OPERATOR, Conversation, Message
from control_room.store.database import Database, Work
from control_room.store.rows import as_json, records, save, save_all

T = TypeVar("T")

MOST_UNREAD = 1000
"""How far back unread posts are counted, in records per channel."""
GATHER = 0.01
"""How long writes that nobody waits for are gathered, so that many share one commit."""
_SEARCH_STEP = 2000


class MessageStore(Database):
    def __init__(self, path: Path, on_failure: Callable[[BaseException], None]) -> None:
        super().__init__(path)
        self._on_failure = on_failure
        self._gathered: dict[str, Message] = {}
        self._gathered_posts: list[Sequence[Message]] = []
        self._timer: asyncio.TimerHandle | None = None

    def run(self, work: Work[T]) -> Future[T]:
        self._write_gathered()  # Whatever was gathered came first.
        return super().run(work)

    async def close(self) -> None:
        self._write_gathered()
        await super().close()

    def unawaited(self, write: Future[Any]) -> None:
        """For a write that nothing has to wait for: a failure is still reported."""

        def check(done: Future[Any]) -> None:
            if not done.cancelled() and (error := done.exception()):
                self._on_failure(error)

        write.add_done_callback(check)

    def caught_up(self) -> Future[None]:
        """Done once all earlier writes are on disk."""
        return self.run(lambda db: None)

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
        return self.run(lambda db: save_all(db, "messages", messages))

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

        self.unawaited(super().run(work))

    def claim_source(self, source: str) -> Future[bool]:
        return self.run(lambda db: claim(db, source))

    def end_wait(self, ids: Iterable[str]) -> None:
        rows = [(id,) for id in ids]
        query = "DELETE FROM waits WHERE id = ?"
        self.unawaited(self.run(lambda db: db.executemany(query, rows).rowcount))

    def forget_messages(self, name: str) -> Future[int]:
        query = 'DELETE FROM messages WHERE sender = ?1 OR "to" = ?1'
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
        """The latest that fit, or the `earliest`. Either way the oldest comes first."""
        optional = {
            "thread = ?": thread,
            "sender = ? COLLATE NOCASE": sender,
            '"to" = ? COLLATE NOCASE': to,
            "created >= ?": since,
        }
        tests: dict[str, object] = {t: value for t, value in optional.items() if value is not None}
        if channel is not None or direct:
            tests["channel IS ?"] = channel
        among = f"status IN ({', '.join('?' * len(statuses))})" if statuses else "1"
        query = (
            f"SELECT * FROM messages WHERE {' AND '.join([*tests, among])} "
            f"ORDER BY seq {'ASC' if earliest else 'DESC'} LIMIT ?"
        )
        values = [*tests.values(), *statuses, limit or -1]
        step = 1 if earliest else -1
        return self.run(lambda db: records(Message, db.execute(query, values))[::step])

    def message(self, id: str) -> Future[Message | None]:
        query = "SELECT * FROM messages WHERE id = ?"
        return self.run(lambda db: next(iter(records(Message, db.execute(query, (id,)))), None))

    def has_source(self, source: str) -> Future[bool]:
        query = "SELECT 1 FROM sources WHERE key = ?"
        return self.run(lambda db: db.execute(query, (source,)).fetchone() is not None)

    def waiting_messages(self) -> Future[list[Message]]:
        query = (
            "SELECT * FROM messages WHERE status IN ('queued', 'held', 'delivering') ORDER BY seq"
        )
        return self.run(lambda db: records(Message, db.execute(query)))

    def awaited_messages(self) -> Future[list[Message]]:
        query = "SELECT messages.* FROM waits CROSS JOIN messages USING (id) ORDER BY seq"
        return self.run(lambda db: records(Message, db.execute(query)))

    async def search(self, words: Sequence[str], limit: int) -> list[Message]:
        """The latest messages that hold every word, in any case, oldest first.

        It scans, so that parts of paths and identifiers match and no write pays for an index. It
        goes in steps, so that a long history does not hold up deliveries.
        """
        folded = [word.casefold() for word in words]
        query = "SELECT * FROM messages WHERE seq <= ?1 AND seq > ?1 - ?2 ORDER BY seq DESC"

        def fits(row: Any) -> bool:
            fields = (row[key] for key in ("body", "original", "thread", "sender", "to"))
            text = "\n".join(filter(None, fields)).casefold()
            return all(word in text for word in folded)

        def step(top: int) -> Future[list[Message]]:
            values = top, _SEARCH_STEP
            return self.run(lambda db: records(Message, filter(fits, db.execute(query, values))))

        found: list[Message] = []
        last = await self.run(lambda db: db.execute("SELECT max(seq) FROM messages").fetchone()[0])
        for top in range(last or 0, 0, -_SEARCH_STEP):
            found += await step(top)
            if limit and len(found) >= limit:
                break
        return found[: limit or None][::-1]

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

    def thread_sizes(self, threads: Sequence[str]) -> Future[dict[str, int]]:
        query = (
            "SELECT thread, posts FROM conversations "
            "WHERE thread IN (SELECT value FROM json_each(?))"
        )
        return self.run(lambda db: dict(db.execute(query, (as_json(threads),))))

    def conversations(self, limit: int) -> Future[list[Conversation]]:
        query = "SELECT * FROM conversations ORDER BY updated DESC LIMIT ?"
        return self.run(lambda db: records(Conversation, db.execute(query, (limit,))))


def claim(db: Connection, source: str) -> bool:
    """Whether this is the first time that a source is acted on."""
    return db.execute("INSERT OR IGNORE INTO sources VALUES (?)", (source,)).rowcount > 0


def _note_post(db: Connection, post: Sequence[Message]) -> None:
    first = post[0]
    if first.deadline:
        db.executemany("INSERT INTO waits VALUES (?)", [(message.id,) for message in post])
    if first.thread:
        row = db.execute("SELECT * FROM conversations WHERE thread = ?", (first.thread,)).fetchone()
        people = [*(row["people"] if row else ()), first.sender, *(m.to for m in post)]
        summary = Conversation(
            thread=first.thread,
            people=tuple(dict.fromkeys(people)),
            posts=(row["posts"] if row else 0) + 1,
            updated=first.created,
        )
        save(db, "conversations", summary)
