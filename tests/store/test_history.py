"""Searching, migrating, exporting and pruning."""

import contextlib
import json
import os
import re
import sqlite3
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from control_room.model import Decision, Message, Request
from control_room.store import connection, history
from control_room.store.pruning import remove_old
from control_room.store.rows import save_all
from control_room.store.search import matching
from tests.support.site import bot

FORMATS = sorted(Path(__file__).parent.glob("format-*.sql"))


def message(id, body, **more):
    fields = {"sender": "Ann", "to": "Bob", "created": 1, "status": "delivered"} | more
    return Message(id=id, post=f"p{id}", body=body, **fields)


def test_search_finds_the_starts_of_words_and_follows_edits(using):
    bodies = [
        "Fix src/auth.py",
        "AUTHENTICATION_FAILURES: 3",
        "refreshToken",
        "请修复登录页面",
        'a "b" ->',
    ]

    async def work(store):
        async def found(query):
            return "".join(m.id for m in await store.search(query.split(), 0))

        await store.add_posts([[message(str(n), body)] for n, body in enumerate(bodies)], None)
        for query, ids in {
            "auth": "01",
            "auth bob": "01",
            "src/auth.p": "0",
            "auth/src": "",
            "authentication_f": "1",
            "authenticatiox": "",
            "token": "",
            "*token": "2",
            "登录": "3",
            '"b"': "4",
            "->": "4",
            "fix OR NEAR(": "",
        }.items():
            assert await found(query) == ids, query
        await store.update_messages([message("2", "Ünïcode now", to="Cy")])
        assert [await found(query) for query in ("refresh", "üNÏ", "cy")] == ["", "2", "2"]

    using(work)


_TEXT = st.text('abAB é_-./\n"*1Σς', max_size=20)


@given(st.lists(_TEXT, max_size=8), _TEXT)
def test_the_index_hides_nothing_that_reading_every_row_would_find(bodies, query):
    words = [word for word in query.split() if not word.startswith("*")]
    starts = [r"(?<![^\W_])" * word[0].isalnum() + re.escape(word) for word in words]
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        _EMPTY.backup(db)
        db.row_factory = sqlite3.Row
        save_all(db, "messages", [message(str(n), body) for n, body in enumerate(bodies)])
        found = [row["body"] for row in matching(db, "messages", words, lambda row: row["body"])]
    assert found[::-1] == [b for b in bodies if all(re.search(s, b, re.I) for s in starts)]


_EMPTY = sqlite3.connect(":memory:")
connection.schema.migrate(_EMPTY, Path())


def test_the_audit_log_is_searched_by_its_values(using):
    async def work(store):
        deep = json.loads("[" * 900 + "]" * 900)
        for id, input in {"a": {"command": "ls\nrm -rf x"}, "b": {"nested": deep}}.items():
            request = Request(id=id, agent="Ann", tool="Bash", input=input, created=1)
            await store.add_request(request, Decision(behavior="deny", by="operator"))
        await store.add_request(replace(request, id="open"))
        return [
            [entry.id for entry in await store.audit(0, words.split(), agent)]
            for words, agent in (("rm -rf", None), ("deny", "ann"), ("deny", "Bob"), ("*ash", None))
        ]

    assert using(work) == [["a"], ["a", "b"], [], ["a", "b"]]


def test_no_query_reads_the_whole_history(using):
    """Counted in steps of SQLite's virtual machine, which no other process can disturb."""

    async def work(store):
        steps = []
        await store.run(lambda db: db.set_progress_handler(lambda: steps.append(1), 100))
        ids = iter(range(10**6))

        async def cost(more):
            await store.add_posts([[message(f"m{next(ids)}", "x") for _ in range(more)]], None)
            steps.clear()
            await store.messages(5, sender="nobody")
            await store.messages(5, to="nobody")
            await store.messages(5, thread="none")
            await store.messages(5, channel="none")
            await store.messages(5, to="Bob", statuses=["queued"])
            await store.messages(0, sender="Ann", since=2)
            await store.waiting_messages()
            await store.awaited_messages()
            await store.run(lambda db: list(matching(db, "messages", ["absent"], str)))
            return len(steps)

        return await cost(10), await cost(2000)

    few, many = using(work)
    assert many <= few + 2


@pytest.mark.parametrize("dump", FORMATS, ids=lambda path: path.stem)
def test_a_database_of_each_format_opens_whole(tmp_path, using, dump):
    with contextlib.closing(sqlite3.connect(tmp_path / "room.db")) as db:
        db.executescript(dump.read_text())
        tables = ("messages", "requests", "turns")
        rows = sum(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables)

    async def work(store):
        assert len(await store.read(lambda db: list(history.entries(db)))) == rows > 3
        assert [m.status for m in await store.search(["WAITING"], 0)] == ["held"]
        assert [entry.decision for entry in await store.audit(0, ["make"], None)] == ["allow"]
        assert await store.fact("paused") == ["Bob"]
        assert (await store.thread("Ann")).turn_count == 1

    using(work)


async def ignore(progress):
    pass


def test_pruning_gives_the_space_back(tmp_path, using):
    def fill(store):
        return store.add_posts([[message(f"m{n}", f"word{n} " * 99) for n in range(1500)]], None)

    using(fill)
    full = (tmp_path / "room.db").stat().st_size
    assert using(lambda store: remove_old(store, 2, ignore))["messages"] == 1500
    assert (tmp_path / "room.db").stat().st_size < full / 5
    assert b"word14" not in (tmp_path / "room.db").read_bytes()


def test_history_is_exported_and_pruned_with_or_without_a_room(site):
    site.up({"Ann": bot("--osc"), "Bob": bot("--osc")})
    site.call("pause", agent="Bob")
    site.call("send", to="Bob", text="still waiting")
    site.call("send", to="Ann", text="!do control-room history prune --older-than 0s --yes")
    site.until(lambda: site.call("threads") and site.call("threads")[0]["status"] == "ok")
    assert "Only the operator" in site.screen("Ann")

    lines = [json.loads(line) for line in site.run("history", "export").stdout.splitlines()]
    assert [line["type"] for line in lines] == ["message", "message", "decision", "turn"]
    assert lines[0].items() >= {"from": "operator", "to": "Bob", "body": "still waiting"}.items()

    old, own = site.project / ".agent-relay/attachments/x/photo", site.home / "own"
    old.parent.mkdir(parents=True)
    (site.project / ".agent-relay/messages").symlink_to(site.home)
    for file in (old, own):
        file.touch()
        os.utime(file, (time.time() - 9e4,) * 2)
    said = site.run("history", "prune", "--older-than", "0s", status=1).stderr
    assert "would remove 1 message, 1 decision, 1 turn, 1 file" in said
    assert site.call("prune", before=time.time() - 3600, remove=True)["files"] == 1
    assert (len(site.messages()), old.parent.exists(), own.exists()) == (2, False, True)

    site.run("down")
    removed = site.json("history", "prune", "--older-than", "0s", "--yes")
    assert removed == {"messages": 1, "decisions": 1, "turns": 1, "files": 0}
    assert json.loads(site.run("history", "export").stdout)["body"] == "still waiting"
