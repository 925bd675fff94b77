"""The record of decisions."""

from __future__ import annotations

import time
from sqlite3 import Connection

from control_room.model import AuditEntry, Decision, Request
from control_room.store.rows import add, as_json


def record(db: Connection, request: Request, decision: Decision) -> Request:
    """Store a request that was decided as it arrived."""
    request = add(db, "requests", request)
    settle(db, request.id, decision)
    return request


def settle(db: Connection, request: str, decision: Decision) -> None:
    query = "UPDATE requests SET decision = ?, decided = ? WHERE id = ? AND decision IS NULL"
    db.execute(query, (as_json(decision), time.time(), request))


def entries(db: Connection, limit: int, words: list[str], agent: str | None) -> list[AuditEntry]:
    """The latest decisions that hold every word, oldest first."""
    text = "id || ' ' || agent || ' ' || tool || ' ' || input || ' ' || decision"
    tests = ["decision IS NOT NULL", *[f"instr(lower({text}), lower(?))"] * len(words)]
    values: list[object] = [as_json(word)[1:-1] for word in words]
    if agent is not None:
        tests.append("agent = ? COLLATE NOCASE")
        values.append(agent)
    query = f"SELECT * FROM requests WHERE {' AND '.join(tests)} ORDER BY seq DESC LIMIT ?"
    found = []
    for row in db.execute(query, (*values, limit or -1)):
        decision = Decision(**row["decision"])
        found.append(
            AuditEntry(
                **{key: row[key] for key in ("id", "agent", "tool", "input", "cwd", "decided")},
                edited_input=decision.input,
                decision=decision.behavior,
                by=decision.by,
                rule=decision.rule,
                surface=decision.surface,
                reason=decision.message,
            )
        )
    return found[::-1]
