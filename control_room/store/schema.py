"""Defines the tables. SQLite's `user_version` counts the migrations that a database has had.

A released migration is never edited: a change is a new entry at the end.
"""

from __future__ import annotations

import sqlite3
from pathlib import Path

from control_room.base.errors import RoomError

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
    """
    CREATE INDEX messages_by_sender ON messages (sender COLLATE NOCASE, seq);
    CREATE INDEX messages_by_recipient ON messages ("to" COLLATE NOCASE, seq);
    CREATE INDEX messages_by_time ON messages (created);
    CREATE INDEX requests_by_agent ON requests (agent COLLATE NOCASE, seq);
    CREATE INDEX threads_by_time ON threads (max(started_at, coalesce(last_turn_at, '')));
    CREATE INDEX threads_by_name
        ON threads (name COLLATE NOCASE, max(started_at, coalesce(last_turn_at, '')));
    ALTER TABLE sources ADD COLUMN created REAL;

    -- The search indexes. They hold no text, so a row is taken out by giving its text again.
    CREATE VIEW messages_text AS SELECT seq,
        printf('%s %s %s %s %s', body, original, thread, sender, "to") AS text FROM messages;
    CREATE VIRTUAL TABLE messages_words USING fts5 (
        text, content = '', detail = none, columnsize = 0, prefix = '1 2 3 4 5 6 7 8 9 10 11 12',
        tokenize = "unicode61 remove_diacritics 0 categories 'L* N*'"
    );
    INSERT INTO messages_words (rowid, text) SELECT * FROM messages_text;
    CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
        INSERT INTO messages_words (rowid, text) SELECT * FROM messages_text WHERE seq = new.seq;
    END;
    CREATE TRIGGER message_removed BEFORE DELETE ON messages BEGIN
        INSERT INTO messages_words (messages_words, rowid, text)
            SELECT 'delete', * FROM messages_text WHERE seq = old.seq;
    END;
    CREATE TRIGGER message_editing BEFORE UPDATE ON messages
    WHEN (old.body, old.original, old."to") IS NOT (new.body, new.original, new."to") BEGIN
        INSERT INTO messages_words (messages_words, rowid, text)
            SELECT 'delete', * FROM messages_text WHERE seq = old.seq;
    END;
    CREATE TRIGGER message_edited AFTER UPDATE ON messages
    WHEN (old.body, old.original, old."to") IS NOT (new.body, new.original, new."to") BEGIN
        INSERT INTO messages_words (rowid, text) SELECT * FROM messages_text WHERE seq = new.seq;
    END;

    CREATE VIEW requests_text AS SELECT seq, printf('%s %s %s %s', id, agent, tool, (
        SELECT group_concat(atom, ' ')
        FROM json_tree(CASE WHEN json_valid(both) THEN both ELSE json_quote(both) END)
    )) AS text
    FROM (SELECT *, '[' || input || ',' || decision || ']' AS both FROM requests)
    WHERE decision IS NOT NULL;
    CREATE VIRTUAL TABLE requests_words USING fts5 (
        text, content = '', detail = none, columnsize = 0, prefix = '1 2 3 4 5 6 7 8 9 10 11 12',
        tokenize = "unicode61 remove_diacritics 0 categories 'L* N*'"
    );
    INSERT INTO requests_words (rowid, text) SELECT * FROM requests_text;
    CREATE TRIGGER request_decided AFTER UPDATE ON requests WHEN old.decision IS NULL BEGIN
        INSERT INTO requests_words (rowid, text) SELECT * FROM requests_text WHERE seq = new.seq;
    END;
    CREATE TRIGGER request_removed BEFORE DELETE ON requests BEGIN
        INSERT INTO requests_words (requests_words, rowid, text)
            SELECT 'delete', * FROM requests_text WHERE seq = old.seq;
    END;
    """,
    """
    -- The tokens of each model request, and their sums for each day. Neither holds an estimate.
    CREATE TABLE charges (
        period INTEGER NOT NULL,
        day TEXT NOT NULL,
        agent TEXT NOT NULL,
        model TEXT NOT NULL,
        setting TEXT NOT NULL,
        cli TEXT NOT NULL,
        above INTEGER NOT NULL,
        reported INTEGER NOT NULL,
        input INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        output INTEGER NOT NULL,
        dollars REAL NOT NULL,
        time REAL NOT NULL,
        task TEXT
    );
    CREATE INDEX charges_by_time ON charges (time);
    CREATE INDEX charges_by_task ON charges (task) WHERE task IS NOT NULL;
    CREATE TABLE charge_days (
        period INTEGER NOT NULL,
        day TEXT NOT NULL,
        agent TEXT NOT NULL,
        model TEXT NOT NULL,
        setting TEXT NOT NULL,
        cli TEXT NOT NULL,
        above INTEGER NOT NULL,
        reported INTEGER NOT NULL,
        input INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        output INTEGER NOT NULL,
        dollars REAL NOT NULL,
        PRIMARY KEY (period, day, agent, model, setting, cli, above, reported)
    ) WITHOUT ROWID;

    -- The stretches of time in which an agent waited for the operator.
    CREATE TABLE operator_waits (agent TEXT NOT NULL, began REAL NOT NULL, ended REAL NOT NULL);
    CREATE INDEX operator_waits_by_end ON operator_waits (ended);

    -- Indexing a long text would hold up every other write. Such a row is indexed as one word,
    -- which every search asks for too.
    INSERT INTO messages_words (messages_words, rowid, text) SELECT 'delete', * FROM messages_text
        WHERE length(text) > 100000;
    INSERT INTO messages_words (rowid, text) SELECT seq, '0longrow' FROM messages_text
        WHERE length(text) > 100000;
    DROP VIEW messages_text;
    CREATE VIEW messages_text AS
        SELECT seq, CASE WHEN length(text) > 100000 THEN '0longrow' ELSE text END AS text
        FROM (SELECT seq, printf('%s %s %s %s %s', body, original, thread, sender, "to") AS text
            FROM messages);

    CREATE VIEW requests_indexed AS SELECT seq, CASE
        WHEN length(input) + length(decision) > 100000 THEN '0longrow'
        ELSE (SELECT text FROM requests_text WHERE requests_text.seq = requests.seq) END AS text
    FROM requests WHERE decision IS NOT NULL;
    INSERT INTO requests_words (requests_words, rowid, text) SELECT 'delete', * FROM requests_text
        WHERE seq IN (SELECT seq FROM requests WHERE length(input) + length(decision) > 100000);
    INSERT INTO requests_words (rowid, text) SELECT seq, '0longrow' FROM requests
        WHERE length(input) + length(decision) > 100000;
    DROP TRIGGER request_decided;
    CREATE TRIGGER request_decided AFTER UPDATE ON requests WHEN old.decision IS NULL BEGIN
        INSERT INTO requests_words (rowid, text) SELECT * FROM requests_indexed WHERE seq = new.seq;
    END;
    DROP TRIGGER request_removed;
    CREATE TRIGGER request_removed BEFORE DELETE ON requests BEGIN
        INSERT INTO requests_words (requests_words, rowid, text)
            SELECT 'delete', * FROM requests_indexed WHERE seq = old.seq;
    END;

    -- The items that wait in the operator's inbox. One that is dealt with is deleted.
    CREATE TABLE inbox (id TEXT PRIMARY KEY, item JSON TEXT NOT NULL);
    ALTER TABLE requests ADD COLUMN task TEXT;
    ALTER TABLE requests ADD COLUMN sandbox TEXT;
    ALTER TABLE requests ADD COLUMN cli TEXT;
    CREATE TABLE tasks (id INTEGER PRIMARY KEY, task JSON TEXT NOT NULL);
    """,
)


def version(db: sqlite3.Connection, path: Path) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > len(MIGRATIONS):
        raise RoomError(
            f"{path} was written by a newer Control Room (format {found}; this one reads up to "
            f"{len(MIGRATIONS)}). Upgrade Control Room. The file was left as it is."
        )
    return found


def migrate(db: sqlite3.Connection, path: Path) -> None:
    if (found := version(db, path)) == 0:
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # So that pruning can shrink the file.
    if found < len(MIGRATIONS):
        script = ";".join(MIGRATIONS[found:])
        db.executescript(f"BEGIN; {script}; PRAGMA user_version = {len(MIGRATIONS)}; COMMIT;")
