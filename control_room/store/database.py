"""One SQLite connection on a thread of its own, so that the disk never holds up the loop.

Jobs run in the order given. Those that wait together share one transaction and one fsync, and
none reports success before that commit.
"""

from __future__ import annotations

import asyncio
import queue
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from control_room.errors import RoomError
from control_room.store.schema import migrate

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]
_Job = tuple[Work[Any], asyncio.Future[Any]]
_MOST_JOBS = 500


class StoreError(RoomError):
    """The database could not be read or written."""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="store", daemon=True)
        self._closed = False

    async def open(self) -> None:
        self._db = await asyncio.to_thread(self._connect)
        self._thread.start()

    async def close(self) -> None:
        self._closed = True
        if self._thread.is_alive():
            self._jobs.put(None)
            await asyncio.to_thread(self._thread.join)

    def run(self, work: Work[T]) -> asyncio.Future[T]:
        """Queue a job now. It runs whole or not at all, even if nobody waits for it."""
        future: asyncio.Future[T] = self._loop.create_future()
        if self._closed:
            future.set_exception(StoreError("The room has stopped. Start it and try again."))
        else:
            self._jobs.put((work, future))
        return future

    def _connect(self) -> sqlite3.Connection:
        try:
            db = sqlite3.connect(
                self._path,
                isolation_level=None,
                check_same_thread=False,
                detect_types=sqlite3.PARSE_DECLTYPES,
            )
            db.row_factory = sqlite3.Row
            migrate(db, self._path)
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = FULL")
        except sqlite3.Error as error:
            raise self._explain(error) from error
        return db

    def _serve(self) -> None:
        stopping = False
        while not stopping:
            batch = [self._jobs.get()]
            while len(batch) < _MOST_JOBS and not self._jobs.empty():
                batch.append(self._jobs.get())
            stopping = None in batch
            jobs = [job for job in batch if job is not None]
            self._loop.call_soon_threadsafe(_report, jobs, self._attempt(jobs))
        self._db.close()

    def _attempt(self, jobs: list[_Job]) -> list[Any]:
        try:
            self._db.execute("BEGIN")
            results = [work(self._db) for work, _ in jobs]
            self._db.execute("COMMIT")
        except Exception as error:
            self._db.rollback()
            if len(jobs) > 1:  # Let each job succeed or fail on its own.
                return [self._attempt([job])[0] for job in jobs]
            return [self._explain(error) if isinstance(error, sqlite3.Error) else error]
        return results

    def _explain(self, error: sqlite3.Error) -> StoreError:
        advice = "Check that the disk has space and that the folder is writable."
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = "It is damaged. Move it aside to start with an empty history."
        return StoreError(f"Cannot use the room's database {self._path}: {error}. {advice}")


def _report(jobs: list[_Job], results: list[Any]) -> None:
    for (_, future), result in zip(jobs, results, strict=True):
        if future.cancelled():
            continue
        if isinstance(result, Exception):
            future.set_exception(result)
        else:
            future.set_result(result)
