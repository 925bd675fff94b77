"""The tables. SQLite's `user_version` counts the migrations that a database has had.

A released migration is never edited: a change is a new entry at the end.
"""

from __future__ import annotations

import sqlite3
from pathlib import Path

from control_room.errors import RoomError

MIGRATIONS = (
    """
    CREATE TABLE messages (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        post TEXT NOT NULL,
        sender TEXT NOT NULL,
        "to" TEXT NOT NULL,
        channel TEXT,
        thread TEXT,
        body TEXT NOT NULL,
        status TEXT NOT NULL,
        reason TEXT,
        created REAL NOT NULL,
        attempts INTEGER NOT NULL,
        hold TEXT,
        priority INTEGER NOT NULL,
        alone INTEGER NOT NULL,
        quiet INTEGER NOT NULL,
        unverified INTEGER NOT NULL,
        original TEXT,
        deadline REAL,
        reply_to TEXT,
        chain TEXT,
        hops INTEGER NOT NULL,
        meta JSON TEXT NOT NULL
    );
    CREATE INDEX messages_by_channel ON messages (channel, seq);
    CREATE INDEX messages_by_thread ON messages (thread, seq) WHERE thread IS NOT NULL;
    CREATE INDEX messages_waiting ON messages (seq)
        WHERE status IN ('queued', 'held', 'delivering');

    -- What has been acted on already, such as a claimed outbox file or an agent's task.
    CREATE TABLE sources (key TEXT PRIMARY KEY) WITHOUT ROWID;

    -- The messages whose senders still await an answer.
    CREATE TABLE waits (id TEXT PRIMARY KEY) WITHOUT ROWID;

    -- Spawns and releases that were asked for, and whose outcome has not been told yet.
    CREATE TABLE errands (source TEXT PRIMARY KEY, agent TEXT NOT NULL, what TEXT NOT NULL);

    CREATE TABLE conversations (
        thread TEXT PRIMARY KEY,
        people JSON TEXT NOT NULL,
        posts INTEGER NOT NULL,
        updated REAL NOT NULL
    );
    CREATE INDEX conversations_by_time ON conversations (updated);

    CREATE TABLE requests (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        agent TEXT NOT NULL,
        tool TEXT NOT NULL,
        input JSON TEXT NOT NULL,
        created REAL NOT NULL,
        cwd TEXT NOT NULL,
        subagent TEXT,
        why TEXT,
        note TEXT,
        partial INTEGER NOT NULL,
        decision JSON TEXT,
        decided REAL
    );
    CREATE INDEX requests_open ON requests (seq) WHERE decision IS NULL;

    CREATE TABLE turns (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        agent TEXT NOT NULL,
        status TEXT NOT NULL,
        input TEXT NOT NULL,
        output TEXT NOT NULL,
        messages JSON TEXT NOT NULL,
        started REAL NOT NULL,
        ended REAL,
        channel TEXT,
        mode TEXT NOT NULL,
        session TEXT,
        usage JSON TEXT
    );
    CREATE INDEX turns_by_agent ON turns (agent, seq);
    CREATE INDEX turns_unfinished ON turns (seq) WHERE status IN ('working', 'cut off');

    CREATE TABLE threads (
        key TEXT PRIMARY KEY,
        channel TEXT NOT NULL,
        name TEXT NOT NULL,
        mode TEXT NOT NULL,
        status TEXT NOT NULL,
        started_at TEXT NOT NULL,
        turn_count INTEGER NOT NULL,
        last_turn_at TEXT,
        session TEXT,
        usage JSON TEXT NOT NULL
    );

    -- Small documents, such as the spawned agents and the screen's layout.
    CREATE TABLE facts (key TEXT PRIMARY KEY, value JSON TEXT NOT NULL);
    """,
)


def migrate(db: sqlite3.Connection, path: Path) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise RoomError(
            f"{path} was written by a newer Control Room (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}). Upgrade Control Room. The file was left as it is."
        )
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
