"""Opens the database, and says what is wrong when SQLite cannot use it."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from control_room.base.errors import RoomError
from control_room.store import schema, search

STORE_RETRY = 1.0
"""Nothing tells a program that a disk has space again, so it is tried this often."""
_LONGEST_WAL = 8 << 20


class StoreError(RoomError):
    """The database could not be read or written."""


class Damaged(StoreError):
    """The file does not hold what was written to it."""


class Rejected(StoreError):
    """SQLite refused the statement itself, so trying again cannot help."""


def connect(path: Path) -> sqlite3.Connection:
    """Open the database for writing, and create or migrate it if need be."""
    with explained(path), contextlib.ExitStack() as on_failure:
        db = on_failure.enter_context(contextlib.closing(_open(path, "rwc")))
        schema.migrate(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"PRAGMA journal_size_limit = {_LONGEST_WAL}")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops at the drive's cache.
        search.resume_merging(db)
        on_failure.pop_all()
    return db


@contextlib.contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield one unchanging view of the database, which holds up no write."""
    with explained(path), contextlib.closing(_open_to_read(path)) as db:
        db.execute("BEGIN")
        schema.version(db, path)
        yield db


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError, OSError) as error:
        raise _explain(path, error) from error


def _open_to_read(path: Path) -> sqlite3.Connection:
    """Open the database for reading, without its two side files if the disk refuses them."""
    db = _open(path, "ro")
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.OperationalError:
        db.close()
        wal = path.with_suffix(".db-wal")
        if wal.exists() and wal.stat().st_size:
            raise
        return _open(path, "ro&immutable=1")
    return db


def _open(path: Path, mode: str) -> sqlite3.Connection:
    db = sqlite3.connect(
        f"{path.as_uri()}?mode={mode}",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        detect_types=sqlite3.PARSE_DECLTYPES,
    )
    db.row_factory = sqlite3.Row
    return db


def _explain(path: Path, error: Exception) -> StoreError:
    cause = f"Cannot use the room's database {path}: {str(error).rstrip('.')}."
    code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    if isinstance(error, msgspec.DecodeError) or code.startswith(("CORRUPT", "NOTADB")):
        return Damaged(
            f"{cause} It is damaged, and was left as it is. With the room stopped, move "
            f"{path.name}* aside to start with an empty history, or salvage it with the "
            "`.recover` command of sqlite3."
        )
    if code.startswith("BUSY"):
        return StoreError(f"{cause} Close the other program that is writing to it.")
    if code.startswith(("READONLY", "CANTOPEN", "PERM")):
        return StoreError(f"{cause} Make the file and its folder writable.")
    if isinstance(error, OSError) or code.startswith(("FULL", "IOERR", "NOMEM", "PROTOCOL")):
        return StoreError(f"{cause} Free some space on its disk, and check that it can be written.")
    return Rejected(
        f"{cause} If SQLite is 3.25 or later with FTS5, and no other program has changed the "
        "tables, this is a bug."
    )
