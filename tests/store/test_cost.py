"""Pruning, listing and indexing stay cheap when the history or its rows are large."""

import contextlib
import json
import sqlite3
import tracemalloc

from control_room.cli.output import print_table
from control_room.model import Decision, Request
from control_room.server.control.spooling import spool_list
from control_room.store import audit, listings, schema
from control_room.store.pruning import remove_old
from control_room.store.rows import save_all
from control_room.store.search import set_merging
from tests.store.test_history import ignore, message


def test_pruning_ends_and_keeps_what_arrives_between_its_steps(using):
    def words(n):
        return " ".join(f"{n * 7919 + k * 104729:x}word" for k in range(40))

    async def work(store):
        old_and_new = [message(f"m{n}", words(n), created=1 + n % 2 * 2) for n in range(3000)]
        await store.add_posts([old_and_new], None)
        told = []

        async def send(progress):
            told.append(progress)
            assert len(told) < 300, "pruning does not end"
            await store.add_posts([[message(f"n{len(told)}", "0 arrived", created=3)]], None)

        assert (await remove_old(store, 2, send))["messages"] == 1500
        assert "Removing messages: 1,500 of 1,500" in told
        assert sum(text.startswith("Compacting") for text in told) > 3
        assert len(await store.search(["arrived"], 0)) == len(told)
        assert len(await store.messages(0)) == 1500 + len(told)
        assert await store.run(merges_by_itself)

    using(work)


def merges_by_itself(db):
    return db.execute("SELECT v FROM messages_words_config WHERE k = 'automerge'").fetchone()[0] > 0


def test_an_index_merges_again_after_a_room_died_while_pruning(using):
    using(lambda store: store.run(lambda db: set_merging(db, "messages", on=False)))
    assert using(lambda store: store.run(merges_by_itself))


def test_a_step_of_pruning_takes_few_long_messages_and_spares_one_that_waits_again(using):
    async def work(store):
        await store.add_posts([[message(f"m{n}", "long " * 15_000) for n in range(3)]], None)
        told = []

        async def resend(progress):
            told.append(progress)
            await store.update_messages([message("m2", "again", status="queued")])

        assert (await remove_old(store, 2, resend))["messages"] == 2
        assert told[0] == "Removing messages: 1 of 3"

    using(work)


def test_a_listing_is_spooled_without_being_held_whole(using):
    async def work(store):
        await store.add_posts([[message(f"m{n}", "-" * 50_000) for n in range(400)]], None)
        tracemalloc.start()
        spooled = await store.read(lambda db: spool_list(listings.messages(db, 399)))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        with spooled.file as file:
            assert [m["id"] for m in json.load(file)] == [f"m{n}" for n in range(1, 400)]
        assert peak < 10_000_000

    using(work)


def test_a_long_table_keeps_its_columns_and_every_character(capsys):
    print_table(("ID", "TO", "TEXT"), [("a", "李", "one\ntwo\x1b"), ("b", None, "x" * 60_000)], "")
    lines = ["ID  TO  TEXT", "a   李  one", "        two⟨U+001B⟩", "b       " + "x" * 60_000]
    assert capsys.readouterr().out.splitlines() == lines


def test_long_rows_are_found_without_being_indexed_whether_new_or_from_format_2(tmp_path, using):
    long = "filler " * 37_449 + "needle haystack"  # The word lies across two windows of a search.
    allowed = Decision(behavior="allow", by="operator")

    def add(db, id):
        save_all(db, "messages", [message(id, long), message(f"short {id}", "a needle")])
        request = Request(id=id, agent="Ann", tool="Bash", input={"command": long}, created=1)
        audit.add(db, request, allowed)

    def indexed(db):
        query = "SELECT count(*) FROM {0}_words WHERE {0}_words MATCH 'haystack'"
        return [db.execute(query.format(table)).fetchone()[0] for table in ("messages", "requests")]

    with contextlib.closing(sqlite3.connect(tmp_path / "room.db", isolation_level=None)) as db:
        db.executescript(";".join([*schema.MIGRATIONS[:2], "PRAGMA user_version = 2"]))
        # Today's code writes columns that format 2 lacks, so they are there only meanwhile.
        newer = ("task", "sandbox", "cli")
        db.executescript(";".join(f"ALTER TABLE requests ADD {column}" for column in newer))
        add(db, "old")
        db.executescript(";".join(f"ALTER TABLE requests DROP {column}" for column in newer))
        assert indexed(db) == [1, 1]

    async def work(store):
        async def found(*words):
            return [m.id for m in await store.search(words, 0)]

        await store.run(lambda db: add(db, "new"))
        assert await store.read(indexed) == [0, 0]
        assert await found("needle") == ["old", "short old", "new", "short new"]
        assert (await found("hay", "bob"), await found("eedle")) == (["old", "new"], [])
        assert [entry.id for entry in await store.audit(0, ["haystack"], None)] == ["old", "new"]
        await store.update_messages([message("old", "trimmed"), message("short old", long)])
        assert (await found("trimmed"), await found("hay")) == (["old"], ["short old", "new"])
        removed = await remove_old(store, 1e12, ignore)
        assert removed == {"messages": 4, "decisions": 2, "turns": 0}

    using(work)
