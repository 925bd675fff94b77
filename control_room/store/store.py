"""Holds the room's queries. Each is queued when called, and its result can be awaited."""

from __future__ import annotations

import time
from asyncio import Future
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any, TypeVar

import msgspec

from control_room.model import SYSTEM, AuditEntry, Decision, Message, Request, Turn
from control_room.model.inbox import InboxItem
from control_room.model.spending import Charge
from control_room.model.tasks import Task
from control_room.model.turns import Thread, ThreadRecord
from control_room.store import audit, charges, threads
from control_room.store.messages import MessageStore, claim
from control_room.store.rows import as_json, first, records, save, save_all

T = TypeVar("T")


class Store(MessageStore):
    # Spawns and releases

    def begin_team_change(self, source: str, agent: str, what: str) -> Future[bool]:
        """Record that a spawn or release was asked for. Return False if it was before."""

        def work(db: Connection) -> bool:
            if new := claim(db, source):
                db.execute("INSERT INTO errands VALUES (?, ?, ?)", (source, agent, what))
            return new

        return self.run(work)

    def end_team_change(self, source: str) -> Future[int]:
        """Forget a spawn or release whose outcome has been reported."""
        query = "DELETE FROM errands WHERE source = ?"
        return self.keep(lambda db: db.execute(query, (source,)).rowcount)

    def unreported_team_changes(self) -> Future[list[tuple[str, str, str]]]:
        return self.run(lambda db: [tuple(row) for row in db.execute("SELECT * FROM errands")])

    # Requests

    def add_request(self, request: Request, decision: Decision | None = None) -> Future[Request]:
        return self.run(lambda db: audit.add(db, request, decision))

    def settle(self, request: str, decision: Decision) -> Future[None]:
        """Store a request's decision. It holds only once stored, unless it is a withdrawal."""
        write = self.keep if decision.behavior == "withdrawn" else self.run
        return write(lambda db: audit.settle(db, request, decision))

    async def audit(self, limit: int, words: list[str], agent: str | None) -> list[AuditEntry]:
        return await self.read(lambda db: audit.entries(db, limit, words, agent))

    def decision(self, request: str) -> Future[Decision | None]:
        def work(db: Connection) -> Decision | None:
            row = db.execute("SELECT decision FROM requests WHERE id = ?", (request,)).fetchone()
            return Decision(**row[0]) if row and row[0] else None

        return self.run(work)

    # Turns

    def save_turn(self, turn: Turn) -> Future[None]:
        return self.keep(lambda db: save(db, "turns", turn))

    def save_receipt(self, turn: Turn, messages: Sequence[Message]) -> Future[None]:
        """Store delivered messages and the turn that took them, in one transaction."""

        def work(db: Connection) -> None:
            save_all(db, "messages", messages)
            save(db, "turns", turn)

        return self.keep(work)

    def turns(self, agent: str, limit: int) -> Future[list[Turn]]:
        query = "SELECT * FROM turns WHERE agent = ? ORDER BY seq DESC LIMIT ?"
        return self.run(lambda db: records(Turn, db.execute(query, (agent, limit or -1)))[::-1])

    def turn(self, id: str) -> Future[Turn | None]:
        query = "SELECT * FROM turns WHERE id = ?"
        return self.run(lambda db: first(Turn, db.execute(query, (id,))))

    def write_thread(self, record: ThreadRecord, turn: Turn | None = None) -> Future[Thread]:
        return self.keep(lambda db: threads.write(db, record, turn))

    def thread(self, agent: str) -> Future[Thread | None]:
        """Return an agent's single thread, or None."""
        return self.run(lambda db: threads.find(db, agent))

    def threads(self, agent: str | None = None, limit: int = 0) -> Future[list[Thread]]:
        """Return the most recently active threads, oldest first."""
        return self.run(lambda db: threads.latest(db, agent, limit))

    def clear_session(self, agent: str) -> Future[None]:
        return self.keep(lambda db: threads.clear_session(db, agent))

    def close_unfinished(self) -> Future[list[Turn]]:
        """Withdraw the last room's requests, and list the turns that it did not finish."""
        gone = as_json(Decision(behavior="withdrawn", by=SYSTEM, message="the room stopped"))

        def work(db: Connection) -> list[Turn]:
            db.execute(
                "UPDATE requests SET decision = ?, decided = ? WHERE decision IS NULL",
                (gone, time.time()),
            )
            unfinished = "status IN ('working', 'cut off')"
            return records(Turn, db.execute(f"SELECT * FROM turns WHERE {unfinished} ORDER BY seq"))

        return self.run(work)

    # The inbox

    def inbox_items(self) -> Future[list[InboxItem]]:
        query = "SELECT item FROM inbox"
        return self.run(
            lambda db: [msgspec.convert(row[0], InboxItem) for row in db.execute(query)]
        )

    def save_inbox_item(self, item: InboxItem) -> Future[int]:
        row = item.id, as_json(item)
        return self.keep(lambda db: db.execute("REPLACE INTO inbox VALUES (?, ?)", row).rowcount)

    def delete_inbox_item(self, id: str) -> Future[int]:
        return self.keep(lambda db: db.execute("DELETE FROM inbox WHERE id = ?", (id,)).rowcount)

    # The task board

    def tasks(self) -> Future[list[Task]]:
        """Return every task, in the order in which they were added."""
        query = "SELECT CAST(task AS BLOB) FROM tasks ORDER BY id"
        decode = msgspec.json.Decoder(Task).decode
        return self.run(lambda db: [decode(row[0]) for row in db.execute(query).fetchall()])

    def save_tasks(self, tasks: Sequence[Task], messages: Sequence[Message]) -> Future[None]:
        """Store changed tasks and the messages that tell of the changes, in one transaction."""

        def work(db: Connection) -> None:
            rows = [(task.id, as_json(task)) for task in tasks]
            db.executemany("REPLACE INTO tasks VALUES (?, ?)", rows)
            save_all(db, "messages", messages)

        return self.run(work)

    # Spending

    def save_spending(self, new: Sequence[Charge], books: object) -> Future[None]:
        """Store charges in one transaction with the places up to which records were read."""
        document = as_json(books)

        def work(db: Connection) -> None:
            charges.add(db, new)
            db.execute("REPLACE INTO facts VALUES ('spending', ?)", (document,))

        return self.keep(work)

    # Facts

    def fact(self, key: str, default: Any = None) -> Future[Any]:
        """Return the small JSON document that is stored under a key."""
        return self.run(lambda db: _fact(db, key, default))

    def fact_as(self, shape: type[T], key: str, default: object) -> Future[T]:
        return self.run(lambda db: msgspec.convert(_fact(db, key, default), shape))

    def set_fact(self, key: str, value: object) -> Future[Any]:
        row = key, as_json(value)
        return self.keep(lambda db: db.execute("REPLACE INTO facts VALUES (?, ?)", row).rowcount)


def _fact(db: Connection, key: str, default: Any) -> Any:
    row = db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
    return row[0] if row else default
