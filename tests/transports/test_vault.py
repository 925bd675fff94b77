import asyncio
import contextlib
import re
import stat
from pathlib import Path

import pytest

from control_room.transports import ThreadRecord, TransportError, Usage, registry
from tests.support.site import bot
from tests.transports.support import Api, says, state, wait_for
from tests.transports.vault import INBOUND

OUTBOUND = "#agent/message/outbound"
SMALL = Usage(input_tokens=10, output_tokens=5, total_cost_usd=0.1)
LARGE = Usage(input_tokens=20, output_tokens=7, total_cost_usd=0.2)
START, MULTI = {"phase": "start", "status": "working"}, {"mode": "multi-threaded"}
X = MULTI | {"thread_id": "X"}
ONE, SUM, NONE = ("10", "5", "0.1"), ("30", "12", "0.3"), (None, None, None)
WRITES = [
    (START, ("0", None, None, *NONE, "working")),
    ({"session": "A", "usage": SMALL}, ("1", "e2", "A", *ONE, "ok")),
    (START, ("1", "e2", "A", *ONE, "working")),
    ({"session": "A", "usage": LARGE, "thread_id": "Z"}, ("2", "e4", "A", *SUM, "ok")),
    (
        {"status": "error", "same_turn": True, "session": "A", "usage": LARGE},
        ("2", "e5", "A", *SUM, "error"),
    ),
    ({"status": "error"}, ("3", "e6", "A", *SUM, "error")),
    (None, ("3", "e6", "", *SUM, "error")),
    ({"session": "B"}, ("4", "e8", "B", *SUM, "ok")),
    (X | START, ("0", None, None, *NONE, "working")),
    (X | {"session": "C", "usage": SMALL}, ("1", "e10", "C", *ONE, "ok")),
    (
        X | {"status": "error", "same_turn": True, "session": "C", "usage": SMALL},
        ("1", "e11", "C", *ONE, "error"),
    ),
    (MULTI, ("1", "e12", None, *NONE, "ok")),
]
COLUMNS = "turn_count last_turn_at session input_tokens output_tokens total_cost_usd status"


class Idle:
    """A context that runs nothing in the background."""

    channel, http_url = "a.b", None

    def run(self, work):
        work.close()

    def remark(self, text):
        self.said = text


@contextlib.asynccontextmanager
async def started(vault):
    options = vault.settings()
    transport = registry.create(options.pop("transport"), options)
    await transport.start(Idle())
    try:
        yield transport
    finally:
        await transport.stop()


def record(n, **fields):
    usual = {"status": "ok", "input": "in", "started_at": f"s{n}", "ended_at": f"e{n}"}
    return ThreadRecord(channel="a.b", name="Bot 1", **usual | fields)


@pytest.mark.parametrize("newer", [False, True])
def test_the_twelve_writes(vault, newer):
    vault.newer = newer

    async def scene():
        async with started(vault) as transport:
            await transport.clear_thread_session("a.b", "Bot 1")
            id = None
            for n, (fields, expected) in enumerate(WRITES, 1):
                if fields is None:
                    await transport.clear_thread_session("a.b", "Bot 1")
                else:
                    (id,) = (await transport.write_thread(record(n, **fields))).sent
                meta = vault.notes[id]["metadata"]
                assert tuple(map(meta.get, COLUMNS.split())) == expected, n
                if n <= 8:
                    assert meta["started_at"] == "s1"
                    session = await transport.read_thread_session("a.b", "Bot 1")
                    assert session == (expected[2] or None)

    asyncio.run(scene())
    paths = [note["path"] for note in vault.tagged("#agent/thread")]
    assert len(paths) == 3 and paths[:2] == ["Threads/a-b/Bot-1", "Threads/a-b/X"]
    assert any(method == "POST" for method, _ in vault.calls) != newer


def test_a_failed_read_resets_nothing_and_a_repeat_counts_once(vault):
    async def scene():
        async with started(vault) as transport:
            await transport.write_thread(record(1, usage=SMALL))
            vault.faults, vault.lost = [500], ["PATCH"]
            for _ in range(2):
                with pytest.raises(TransportError):
                    await transport.write_thread(record(2, usage=LARGE))
            await transport.write_thread(record(2, usage=LARGE))

    asyncio.run(scene())
    (note,) = vault.notes.values()
    assert (note["metadata"]["turn_count"], note["metadata"]["input_tokens"]) == ("2", "30")


def test_a_room_on_a_vault(site, vault):
    vault.add("missed", tag=INBOUND.removeprefix("#"))
    vault.add("taken by its webhook", hook_rendered_at="then")
    for _ in range(210):
        vault.add("for others", "elsewhere")
    files = {"d/a b.png": b"1", "e/a b.png": b"2", "d/gone.png": None, "../notes": b"3"}
    vault.add("with files", files=files, hook_pending_at="then")
    channel = vault.settings(webhook_secret="hook-secret-1")
    site.up({"Bot": bot("--osc", channels=["notes"])}, channels={"notes": channel}, http={})
    site.until(lambda: len(site.heard("Bot")) == 2)
    missed, attached = site.heard("Bot")
    paths = [Path(path) for path in re.findall(r"Attached: (\S+), image/png", attached)]
    assert missed.endswith("missed") and attached.count("Not attached") == 2
    assert {path.name: path.read_bytes() for path in paths} == {"a_b.png": b"1", "a_b-2.png": b"2"}
    assert stat.S_IMODE(paths[0].stat().st_mode) == 0o600
    assert vault.tags[INBOUND]["parent_names"] == ["#agent/message"]

    api = Api(site)

    def hook(note, secret="hook-secret-1", **headers):
        path, headers = f"/api/vault/inbound?secret={secret}", {"Authorization": None} | headers
        return api.call(
            "POST", path, {"trigger": "t", "event": "created", "note": note}, **headers
        )[0]

    note = vault.add(says("#notes", "the answer"))
    assert [
        hook(note, ""),
        hook(note, "é".encode().hex()),
        hook(note, Authorization="Bearer x"),
    ] == [401] * 3
    assert hook(note | {"metadata": {"agent": "elsewhere"}}) == 401
    assert hook(note | {"metadata": {}}) == hook({"content": "no id"}) == 400
    assert hook(note) == 200
    (reply,) = site.until(lambda: vault.tagged(OUTBOUND))
    assert reply["tags"] == ["#agent/message", OUTBOUND] and reply["path"].startswith(
        "channel/notes/"
    )
    assert reply["metadata"]["in_reply_to"] == note["id"] and hook(reply) == 200

    # An outage loses nothing, and a write whose answer was lost is not made twice.
    vault.down = True
    status, answer = api.call("POST", "/api/reply", {"channel": "notes", "text": "patient"})
    assert status == 202 and "503" in answer["waiting"] and state(site, "notes")["state"] == "down"
    vault.add("during the outage")
    vault.lost, vault.down = ["POST"], False
    site.wait_message(body="patient", status="delivered")
    site.wait_message(body="during the outage", status="delivered")
    assert [note["content"] for note in vault.tagged(OUTBOUND)] == ["the answer", "patient"]
    wait_for(site, "notes", "up")

    for name in ("a.png", "a.txt"):
        (site.project / name).write_bytes(b"picture")
    (id,) = api.ok("POST", "/api/reply", {"channel": "notes", "files": ["a.png"]})["sent"]
    file = api.ok(
        "POST", "/api/download", {"channel": "notes", "file_id": vault.attached[id][0]["path"]}
    )
    assert Path(file["path"]).read_bytes() == b"picture"
    assert api.call("POST", "/api/reply", {"channel": "notes", "files": ["a.txt"]})[0] == 400

    assert vault.find(api.send("notes", "by the API")["id"])["content"] == "by the API"
    site.until(lambda: site.heard("Bot")[-1].endswith("by the API"))
    assert len(site.heard("Bot")) == 5
