"""Stores requests and their decisions, and reads them as the audit log."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import islice
from sqlite3 import Connection, Row

from msgspec.structs import replace

from control_room.model import AuditEntry, Decision, Request, new_id
from control_room.store.rows import as_json, save
from control_room.store.search import matching


def add(db: Connection, request: Request, decision: Decision | None = None) -> Request:
    """Store a new request. Ids are short, so one that is taken is drawn again."""
    while db.execute("SELECT 1 FROM requests WHERE id = ?", (request.id,)).fetchone():
        request = replace(request, id=new_id())
    save(db, "requests", request, without="by_hand")
    if decision:
        settle(db, request.id, decision)
    return request


def settle(db: Connection, request: str, decision: Decision) -> None:
    query = "UPDATE requests SET decision = ?, decided = ? WHERE id = ? AND decision IS NULL"
    db.execute(query, (as_json(decision), time.time(), request))


def entries(db: Connection, limit: int, words: list[str], agent: str | None) -> list[AuditEntry]:
    """Return the latest decisions that hold every word, oldest first."""
    return [entry(row) for row in islice(newest_rows(db, words, agent), limit or None)][::-1]


def newest_rows(db: Connection, words: list[str], agent: str | None) -> Iterator[Row]:
    """Return the rows of the decisions that hold every word, newest first."""

    def text(row: Row) -> str:
        if agent is not None and row["agent"].casefold() != agent.casefold():
            return ""
        found = db.execute("SELECT text FROM requests_text WHERE seq = ?", (row["seq"],))
        return "".join(text for (text,) in found)

    if words:
        return matching(db, "requests", words, text)
    whose = "?1 IS NULL" if agent is None else "agent = ?1 COLLATE NOCASE"
    query = f"SELECT * FROM requests WHERE decision IS NOT NULL AND {whose} ORDER BY seq DESC"
    return db.execute(query, (agent,))


def entry(row: Row) -> AuditEntry:
    decision = Decision(**row["decision"])
    return AuditEntry(
        **{key: row[key] for key in ("id", "agent", "tool", "input", "cwd", "decided", "cli")},
        edited_input=decision.input,
        decision=decision.behavior,
        by=decision.by,
        rule=decision.rule,
        surface=decision.surface,
        reason=decision.message,
    )
