"""Runs SQLite on a thread of its own, so that the disk never holds up the loop.

No job reports success before its commit. When the disk fails, that is reported until a while after
it works again.
"""

from __future__ import annotations

import asyncio
import queue
import sqlite3
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from control_room.store.connection import STORE_RETRY, Damaged, Rejected, StoreError, reading
from control_room.store.writer import Job, Writer

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]
Warn = Callable[[str, str | None], object]
"""Given a topic, and what is wrong or None when that is over."""
_Queued = tuple[Job, asyncio.Future[Any]]

_MOST_JOBS = 500
_CALM = 2.5
"""Longer than any caller's pause between tries, so that a warning does not come and go."""


class Database:
    def __init__(self, path: Path, warn: Warn) -> None:
        self.on_restored: Callable[[], object] = lambda: None
        """The file had been deleted, perhaps with its folder, and has been written back."""
        self._path = path
        self._warn = warn
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Queued | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="store", daemon=True)
        self._closed = False
        self._behind: StoreError | None = None
        self._failed_at = 0.0
        self._recovery: asyncio.Task[None] | None = None

    async def open(self) -> None:
        self._writer = await asyncio.to_thread(
            Writer, self._path, lambda: self._loop.call_soon_threadsafe(self.on_restored)
        )
        self._thread.start()

    async def close(self) -> None:
        self._closed = True
        if self._thread.is_alive():
            self._jobs.put(None)
            await asyncio.to_thread(self._thread.join)
        if self._recovery:
            self._recovery.cancel()

    def run(self, work: Work[T]) -> asyncio.Future[T]:
        """Queue a job now. It runs whole or not at all, even if nobody waits for it."""
        return self._queue(Job(work))

    def keep(self, work: Work[T]) -> asyncio.Future[T]:
        """Queue a write of what has happened already. If it fails, it is tried until it works."""
        write = self._queue(Job(work, kept=True))
        write.add_done_callback(lambda done: done.cancelled() or done.exception())
        return write

    async def read(self, work: Work[T]) -> T:
        """Run a query that may take long. It sees all earlier writes, and holds up no later one."""

        def look() -> T:
            with reading(self._path) as db:
                return work(db)

        await self.run(lambda db: None)
        return await asyncio.to_thread(look)

    def check(self) -> None:
        """Raise StoreError if some earlier write is known to be missing."""
        if self._behind:
            raise StoreError(str(self._behind))

    async def caught_up(self) -> None:
        """Wait until all earlier writes are on disk, or raise StoreError."""
        await self.run(lambda db: None)
        self.check()

    def try_writing(self) -> asyncio.Future[None]:
        def work(db: sqlite3.Connection) -> None:
            db.execute("REPLACE INTO facts VALUES ('tried', json_quote(hex(randomblob(8))))")

        return self.run(work)

    async def retry_until_stored(self, action: Callable[[], Awaitable[T]]) -> T:
        """Repeat some work until the disk takes it, for a caller with nobody to refuse."""
        while True:
            try:
                return await action()
            except Rejected:
                raise
            except StoreError:
                await asyncio.sleep(STORE_RETRY)

    def _queue(self, job: Job) -> asyncio.Future[Any]:
        future = self._loop.create_future()
        if self._closed:
            future.set_exception(StoreError("The room has stopped. Start it and try again."))
        else:
            self._jobs.put((job, future))
        return future

    def _serve(self) -> None:
        stopping = False
        while not stopping:
            batch = [self._jobs.get()]
            while len(batch) < _MOST_JOBS and not self._jobs.empty():
                batch.append(self._jobs.get())
            stopping = None in batch
            queued = [entry for entry in batch if entry is not None]
            results = self._writer.run([job for job, _ in queued])
            self._loop.call_soon_threadsafe(self._report, queued, results, self._writer.behind)
        self._writer.close()

    def _report(self, queued: list[_Queued], results: list[Any], behind: StoreError | None) -> None:
        self._behind = behind
        for (job, future), result in zip(queued, results, strict=True):
            if isinstance(result, StoreError):
                self._failed(result)
                if job.kept and behind:
                    result = StoreError(
                        f"{result} The change holds, and is stored once that works."
                    )
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)

    def _failed(self, error: StoreError) -> None:
        self._failed_at = self._loop.time()
        self._warn("damage" if isinstance(error, Damaged) else "store", str(error))
        if not self._closed and (self._recovery is None or self._recovery.done()):
            self._recovery = asyncio.create_task(self._recover())

    async def _recover(self) -> None:
        while self._loop.time() - self._failed_at < _CALM:
            await asyncio.sleep(STORE_RETRY)
            await self.retry_until_stored(self.try_writing)
        self._warn("store", None)
