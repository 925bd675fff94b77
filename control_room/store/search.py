"""Finds rows by their words, in a time that hardly grows with the history.

A word of the query matches where a word of the text starts, in any case: `auth` finds `src/auth.py`
and `Authentication`. The index only names candidates, newest first, and each is then checked. It
cannot help with a word that is written `*word`, to match anywhere, nor with scripts that put no
spaces between words. A query that has only such words reads every row. A row of over 100,000
characters is a candidate for every query.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from sqlite3 import Connection, Row

from control_room.base.patterns import lazy_pattern

INDEXED = ("messages", "requests")
LONGEST_PREFIX = 12
"""The indexes hold each word's beginnings up to this length."""
_TOKEN = lazy_pattern(r"[^\W_]+")
_UNSPACED = lazy_pattern(r"[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\U00020000-\U0003ffff]")
_MOST_TOKENS = 32
_LONG_ROW = "0longrow"
"""The one word that the schema indexes for a long row."""
_WINDOW = 1 << 18
_DEFAULT_AUTOMERGE = 4


def matching(
    db: Connection, table: str, words: Sequence[str], text: Callable[[Row], str]
) -> Iterator[Row]:
    """Yield the rows of a table whose text holds every word, newest first."""
    anywhere = [w.lstrip("*") or w for w in words if w.startswith("*") or _UNSPACED.search(w)]
    at_start = [w for w in words if not w.startswith("*") and not _UNSPACED.search(w)]
    patterns = [re.compile(re.escape(word), re.IGNORECASE) for word in anywhere]
    patterns += [re.compile(_start_of(word), re.IGNORECASE) for word in at_start]
    tokens = dict.fromkeys(t[:LONGEST_PREFIX] for word in at_start for t in _TOKEN.findall(word))
    if tokens:
        wanted = " ".join(f'"{token}"*' for token in list(tokens)[:_MOST_TOKENS])
        rows = db.execute(
            f"SELECT {table}.* FROM {table}_words AS found CROSS JOIN {table} ON seq = found.rowid "
            f"WHERE {table}_words MATCH ? ORDER BY found.rowid DESC",
            (f'({wanted}) OR "{_LONG_ROW}"',),
        )
    else:
        rows = db.execute(f"SELECT * FROM {table} ORDER BY seq DESC")
    for row in rows:
        whole = text(row)
        if all(_holds(whole, pattern) for pattern in patterns):
            yield row


def set_merging(db: Connection, table: str, *, on: bool) -> None:
    """Store whether a table's index merges its parts by itself as rows are written."""
    query = f"INSERT INTO {table}_words ({table}_words, rank) VALUES ('automerge', ?)"
    db.execute(query, (_DEFAULT_AUTOMERGE if on else 0,))


def resume_merging(db: Connection) -> None:
    """Turn merging on again where a room that died while pruning left it off."""
    for table in INDEXED:
        query = f"SELECT 1 FROM {table}_words_config WHERE k = 'automerge' AND v = 0"
        if db.execute(query).fetchall():
            set_merging(db, table, on=True)


def _holds(text: str, pattern: re.Pattern[str]) -> bool:
    """Search a text in overlapping windows, since one search keeps every other thread waiting."""
    if len(text) <= _WINDOW:
        return pattern.search(text) is not None
    reach = _WINDOW + len(pattern.pattern)
    return any(pattern.search(text, at, at + reach) for at in range(0, len(text), _WINDOW))


def _start_of(word: str) -> str:
    boundary = r"(?<![^\W_])" if _TOKEN.match(word) else ""
    return boundary + re.escape(word)
