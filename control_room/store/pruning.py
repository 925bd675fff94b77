"""Removes old rows in short steps, so that other writes go on between two. Nothing open goes."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from sqlite3 import Connection

from control_room.store.database import Database
from control_room.store.rows import as_json
from control_room.store.search import INDEXED, set_merging

Progress = Callable[[str], Awaitable[None]]
"""Is told what pruning is doing, after each step."""

_MOST_ROWS = 500
_MOST_TEXT = 100_000
"""The characters that one step takes out of a search index, which is most of its work."""
_MERGED_PAGES = 50
_FREED_PAGES = 500

_OLD = {
    # A file that was stored as the room died is still in its outbox, so the last hour's keys stay.
    # Those of tasks and of messages from outside stay for good: they may be offered again.
    "sources": (
        "key >= 'outbox:' AND key < 'outbox;' "
        "AND created < min(?1, (SELECT max(created) FROM messages) - 3600)"
    ),
    "messages": (
        "created < ?1 AND status NOT IN ('queued', 'held', 'delivering') "
        "AND id NOT IN (SELECT id FROM waits)"
    ),
    "requests": "decided < ?1",
    "turns": "ended < ?1 AND status NOT IN ('working', 'cut off')",
    "operator_waits": "ended < ?1",
    "conversations": "updated < ?1",
    "threads": (
        "mode = 'multi-threaded' AND status != 'working' AND max(started_at, "
        "coalesce(last_turn_at, '')) < strftime('%Y-%m-%dT%H:%M:%f', ?1, 'unixepoch')"
    ),
}
_REPORTED = {"messages": "messages", "requests": "decisions", "turns": "turns"}
_TEXT_LENGTH = {
    "messages": "length(body) + coalesce(length(original), 0)",
    "requests": "length(input) + length(decision)",
    "turns": "(length(input) + length(output)) / 100",  # These are in no index.
}


async def count_old(store: Database, before: float) -> dict[str, int]:
    """Return how many messages, decisions and turns `remove_old` would remove."""
    return {
        word: await store.read(partial(_count, table=table, before=before))
        for table, word in _REPORTED.items()
    }


async def remove_old(store: Database, before: float, progress: Progress) -> dict[str, int]:
    """Remove what is older than `before`, give its space back, and return how much went."""
    removed = dict.fromkeys(_OLD, 0)
    for table in _OLD:
        steps = await store.read(partial(_plan, table=table, before=before))
        total = sum(count for count, _ in steps)
        for _, keys in steps:
            step = partial(_remove, table=table, before=before, keys=keys)
            removed[table] += await store.run(step)
            if table in INDEXED:
                await store.run(partial(_merge, index=f"{table}_words", pages=3 * _MERGED_PAGES))
            what = _REPORTED.get(table, "related records")
            await progress(f"Removing {what}: {removed[table]:,} of {total:,}")
    for table in INDEXED:
        if removed[table]:
            await _compact(store, table, progress)
    while left := await store.run(_free_some):
        await progress(f"Shrinking the database: {left / (1 << 20):,.0f} MB to go")
    return {word: removed[table] for table, word in _REPORTED.items()}


async def _compact(store: Database, table: str, progress: Progress) -> None:
    """Merge a table's search index, which is what takes the removed words out of it.

    A negative size starts a merge of the whole index, and a positive one continues it. Starting
    at each step would never end while rows arrive, since each new row makes it start over.
    """
    size, step = -_MERGED_PAGES, 1
    # Otherwise the write of a new row would now and then do a large part of this merge.
    await store.run(partial(set_merging, table=table, on=False))
    try:
        while await store.run(partial(_merge, index=f"{table}_words", pages=size)):
            await progress(f"Compacting the search index of {_REPORTED[table]}: step {step:,}")
            size, step = _MERGED_PAGES, step + 1
    finally:
        store.keep(partial(set_merging, table=table, on=True))


def _count(db: Connection, table: str, before: float) -> int:
    query = f"SELECT count(*) FROM {table} WHERE {_OLD[table]}"
    return int(db.execute(query, (before,)).fetchone()[0])


def _key(table: str) -> str:
    return "key" if table == "sources" else "rowid"


def _plan(db: Connection, table: str, before: float) -> list[tuple[int, str]]:
    """Divide a table's old rows into steps: how many each has, and their keys as JSON."""
    query = f"SELECT {_key(table)}, {_TEXT_LENGTH.get(table, 0)} FROM {table} WHERE {_OLD[table]}"
    steps, keys, text = [], list[object](), 0
    for key, length in db.execute(query, (before,)):
        if keys and (len(keys) == _MOST_ROWS or text + length > _MOST_TEXT):
            steps.append((len(keys), as_json(keys)))
            keys, text = [], 0
        keys.append(key)
        text += length
    if keys:
        steps.append((len(keys), as_json(keys)))
    return steps


def _remove(db: Connection, table: str, before: float, keys: str) -> int:
    """Remove those of the rows that are still old, and return how many they were."""
    query = (
        f"DELETE FROM {table} WHERE {_key(table)} IN (SELECT value FROM json_each(?2)) "
        f"AND coalesce({_OLD[table]}, 0)"  # Inside a function, the test cannot choose the index.
    )
    with _without_merging(db, table) if table in INDEXED else contextlib.nullcontext():
        return db.execute(query, (before, keys)).rowcount


@contextlib.contextmanager
def _without_merging(db: Connection, table: str) -> Iterator[None]:
    """Keep a search index from merging by itself, which would make a step several times as long.

    The setting is stored in the database. After an error, the job's rollback restores it.
    """
    set_merging(db, table, on=False)
    yield
    db.execute("SAVEPOINT pruned")  # The index writes out what it has gathered.
    db.execute("RELEASE pruned")
    set_merging(db, table, on=True)


def _merge(db: Connection, index: str, pages: int) -> bool:
    """Merge some pages of a search index, and return whether there were any to merge."""
    changes = db.total_changes
    db.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - changes > 1


def _free_some(db: Connection) -> int:
    """Give some free pages back to the disk, and return the bytes that can still be given."""
    (before,) = db.execute("PRAGMA freelist_count").fetchone()
    for _ in range(min(before, _FREED_PAGES)):
        db.execute("PRAGMA incremental_vacuum(1)")
    (after,) = db.execute("PRAGMA freelist_count").fetchone()
    (page_size,) = db.execute("PRAGMA page_size").fetchone()
    return int(after * page_size) if after < before else 0
