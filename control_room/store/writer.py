"""Runs jobs on the one connection that writes, and copes with a disk that fails. It blocks.

Jobs run in the order given. Those that come together share one transaction and one fsync.

An ordinary job that fails has changed nothing, and its caller says so. A *kept* job records what
has happened in the room already, so it is owed until it succeeds. While anything is owed, nothing
later may be written: the database always holds a state that the room has really been in.
"""

from __future__ import annotations

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from control_room.store.connection import Rejected, StoreError, connect, explained

log = logging.getLogger(__name__)


class Job(NamedTuple):
    work: Callable[[sqlite3.Connection], Any]
    kept: bool = False


class Writer:
    def __init__(self, path: Path, on_restored: Callable[[], object]) -> None:
        self.behind: StoreError | None = None
        """Why something is owed."""
        self._path = path
        self._on_restored = on_restored
        self._owed: list[Job] = []
        self._open()

    def close(self) -> None:
        self.run([])
        if self._owed:
            log.warning("%d changes were not stored. %s", len(self._owed), self.behind)
        self._db.close()

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """Run jobs, and return each one's result or the exception that it raised."""
        owed, self._owed, self.behind = self._owed, [], None
        try:
            results = self._commit([*owed, *jobs])
        except Exception:
            results = [self._alone(job) for job in (*owed, *jobs)]
        return results[len(owed) :]

    def _alone(self, job: Job) -> Any:
        if self.behind is None:
            try:
                return self._commit([job])[0]
            except StoreError as error:
                if not job.kept or isinstance(error, Rejected):
                    return error
                self.behind = error
            except Exception as error:
                if job.kept:  # Nobody may be waiting to hear of it.
                    log.exception("A write failed")
                return error
        if job.kept:
            self._owed.append(job)
            return self.behind
        return self._only_reading(job)

    def _only_reading(self, job: Job) -> Any:
        self._db.execute("PRAGMA query_only = ON")
        try:
            return self._commit([job])[0]
        except Exception as error:
            return self.behind if isinstance(error, StoreError) else error
        finally:
            self._db.execute("PRAGMA query_only = OFF")

    def _commit(self, jobs: Sequence[Job]) -> list[Any]:
        with explained(self._path):
            self._follow_file()
            try:
                self._db.execute("BEGIN")
                results = [job.work(self._db) for job in jobs]
                self._db.execute("COMMIT")
            except BaseException:
                self._db.rollback()
                raise
        return results

    def _open(self) -> None:
        self._db = connect(self._path)
        self._inode = self._path.stat().st_ino

    def _follow_file(self) -> None:
        """Check that the database file is still there, since SQLite writes on to a deleted one."""
        try:
            if self._path.stat().st_ino != self._inode:
                raise StoreError(
                    f"The room's database {self._path} was replaced while the room ran. To use "
                    "the new file, restart the room. To carry on, move it away."
                )
        except FileNotFoundError:
            self._write_back()

    def _write_back(self) -> None:
        copy = self._path.with_suffix(".restoring")
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with contextlib.closing(sqlite3.connect(copy)) as target:
                self._db.backup(target)
            for suffix in (".db-wal", ".db-shm"):
                self._path.with_suffix(suffix).unlink(missing_ok=True)
            copy.rename(self._path)
        finally:
            copy.unlink(missing_ok=True)
        self._db.close()
        self._open()
        self._on_restored()
