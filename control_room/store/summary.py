"""Holds the queries of the summary. None of them reads more for a longer history."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from sqlite3 import Connection

Wait = tuple[str, float, float]
"""An agent, and when it began and stopped waiting for the operator."""

_LONGEST_WORDS = 1000
_LAST_TURN = f"""
    SELECT coalesce(ended, started), substr(output, 1, {_LONGEST_WORDS}) FROM turns
    WHERE seq IN (SELECT seq FROM turns WHERE agent = ? ORDER BY seq DESC LIMIT 10) AND output != ''
    ORDER BY seq DESC LIMIT 1
"""
_LAST_MESSAGE = f"""
    SELECT created, substr(coalesce(original, body), 1, {_LONGEST_WORDS}) FROM messages
    WHERE sender = ? COLLATE NOCASE ORDER BY seq DESC LIMIT 1
"""


def last_words(db: Connection, agents: Sequence[str]) -> dict[str, str]:
    """Return the start of what each agent said last, at the end of a turn or in a message."""
    found = {}
    for agent in agents:
        queries = (_LAST_TURN, _LAST_MESSAGE)
        said = [tuple(row) for query in queries for row in db.execute(query, (agent,))]
        if said:
            found[agent] = max(said)[1]
    return found


def add_waits(db: Connection, waits: Iterable[Wait]) -> None:
    db.executemany("INSERT INTO operator_waits VALUES (?, ?, ?)", waits)


def waits_since(db: Connection, moment: float) -> list[Wait]:
    """Return the waits that ended after a moment."""
    query = "SELECT agent, began, ended FROM operator_waits WHERE ended > ?"
    return [tuple(row) for row in db.execute(query, (moment,))]
