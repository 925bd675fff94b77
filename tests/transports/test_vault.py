import asyncio
import contextlib
import re
import stat
from pathlib import Path

import msgspec
import pytest

from control_room.transports import TransportError, registry
from tests.agents.headless.support import fake, runs
from tests.support.site import bot
from tests.support.twelve_writes import CHANNEL, NAME, STEPS, A
from tests.transports.support import Api, says, state, wait_for
from tests.transports.vault import INBOUND, TOKEN

OUTBOUND = "#agent/message/outbound"
USAGE = ("input_tokens", "output_tokens", "total_cost_usd")


class Memory(dict):
    async def get(self, key, default=None):
        return super().get(key, default)

    async def set(self, key, value):
        self[key] = msgspec.to_builtins(value)


class Idle:
    """A context that runs nothing in the background."""

    channel, http_url = CHANNEL, None

    def __init__(self):
        self.state = Memory()

    def run(self, work):
        work.close()

    def remark(self, text):
        self.said = text


@contextlib.asynccontextmanager
async def started(vault, context=None):
    options = vault.settings()
    transport = registry.create(options.pop("transport"), options)
    await transport.start(context or Idle())
    try:
        yield transport
    finally:
        await transport.stop()


@pytest.mark.parametrize("newer", [False, True])
def test_the_twelve_writes(vault, newer):
    vault.newer, ids = newer, {}

    async def scene():
        async with started(vault) as transport:
            await transport.clear_thread_session(CHANNEL, NAME)
            for record, note, thread in STEPS:
                if record is None:
                    await transport.clear_thread_session(CHANNEL, NAME)
                else:
                    (id,) = (await transport.write_thread(record)).sent
                    assert ids.setdefault(note, id) == id
                usage = {key: str(n) for key in USAGE if (n := getattr(thread.usage, key))}
                times = {"started_at": thread.started_at, "last_turn_at": thread.last_turn_at}
                expected = usage | times | {"turn_count": str(thread.turn_count)}
                expected |= {"agent": CHANNEL, "mode": thread.mode, "status": thread.status}
                expected["session"] = thread.session if record else ""
                written = vault.notes[ids[note]]["metadata"]
                assert written == {
                    key: value for key, value in expected.items() if value is not None
                }
                if note == "single":
                    assert await transport.read_thread_session(CHANNEL, NAME) == thread.session

    asyncio.run(scene())
    paths = [note["path"] for note in vault.tagged("#agent/thread")]
    assert len(paths) == 3 and paths[:2] == ["Threads/notes/Triage", "Threads/notes/X"]
    assert any(method == "POST" for method, _ in vault.calls) != newer


def test_a_failed_read_resets_nothing_and_a_repeat_counts_once(vault):
    async def scene():
        async with started(vault) as transport:
            await transport.write_thread(STEPS[1].record)
            vault.faults, vault.lost = [500], ["PATCH"]
            for _ in range(2):
                with pytest.raises(TransportError):
                    await transport.write_thread(STEPS[3].record)
            await transport.write_thread(STEPS[3].record)

    asyncio.run(scene())
    (note,) = vault.notes.values()
    assert (note["metadata"]["turn_count"], note["metadata"]["input_tokens"]) == ("2", "30")


def test_a_room_on_a_vault(site, vault):
    vault.add("missed", tag=INBOUND.removeprefix("#"))
    vault.add("taken by its webhook", control_room_rendered_at="then")
    for _ in range(210):
        vault.add("for others", "elsewhere")
    files = {"d/a b.png": b"1", "e/a b.png": b"2", "d/gone.png": None, "../notes": b"3"}
    vault.add("with files", files=files, control_room_pending_at="then")
    channel = vault.settings(webhook_secret="hook-secret-1")
    site.up({"Bot": bot("--osc", channels=["notes"])}, channels={"notes": channel}, http={})
    site.until(lambda: len(site.heard("Bot")) == 2)
    missed, attached = site.heard("Bot")
    paths = [Path(path) for path in re.findall(r"Attached: (\S+), image/png", attached)]
    assert missed.endswith("missed") and attached.count("Not attached") == 2
    assert {path.name: path.read_bytes() for path in paths} == {"a_b.png": b"1", "a_b-2.png": b"2"}
    assert stat.S_IMODE(paths[0].stat().st_mode) == 0o600
    assert site.until(lambda: vault.tags.get(INBOUND))["parent_names"] == ["#agent/message"]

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

    (site.project / "a.png").write_bytes(b"picture")
    (id,) = api.ok("POST", "/api/reply", {"channel": "notes", "files": ["a.png"]})["sent"]
    file = api.ok(
        "POST", "/api/download", {"channel": "notes", "file_id": vault.attached[id][0]["path"]}
    )
    assert Path(file["path"]).read_bytes() == b"picture"

    assert vault.find(api.send("notes", "by the API")["id"])["content"] == "by the API"
    site.until(lambda: site.heard("Bot")[-1].endswith("by the API"))
    assert len(site.heard("Bot")) == 5


def test_a_headless_agent_on_a_vault(site, vault):
    earlier = vault.add("", tag="#agent/thread", session=A, turn_count="4")
    vault.notes[earlier["id"]]["path"] = "Threads/notes/Triage"
    agents = {"Triage": fake(site, channels=["notes"]), "Bot": bot("--osc", channels=["dev"])}
    site.up(agents, channels={"notes": vault.settings()}, http={})
    wait_for(site, "notes", "up")
    api, thread = Api(site), vault.notes[earlier["id"]]
    steps = api.follow("/api/channels/notes/turn-events")

    def called_back(text):
        count = len(site.messages(to="Bot"))
        api.send("notes", text, reply_to="dev")
        return site.until(lambda: site.messages(to="Bot")[count:])[0]["meta"]["inbound"]["meta"]

    told = called_back("one")
    (reply,) = vault.tagged(OUTBOUND)
    assert reply["content"] == "Answer to one." and runs(site)[0]["session"] == A
    assert (told["source_message"], told["source_thread"]) == (reply["id"], thread["id"])
    assert [steps.next("turn")["kind"] for _ in range(2)] == ["init", "done"]
    assert TOKEN not in str(runs(site))

    assert called_back("to:#notes")["status"] == "ok"
    assert called_back("act")["status"] == "error"
    said = [note["content"] for note in vault.tagged(OUTBOUND)]
    assert said[1] == "hello" and said[2].startswith("Triage could not finish: ") and len(said) == 3

    vault.refuses = "Answer to four."
    assert called_back("four")["status"] == "error"
    site.until(lambda: "not delivered" in thread["content"])
    site.until(lambda: thread["metadata"]["status"] == "error")
    assert len(vault.tagged(OUTBOUND)) == 3

    # The note about the lost reply gives it a turn too, which belongs to no channel.
    site.until(lambda: len(runs(site)) == 5 and site.agent("Triage")["state"] == "idle")
    api.ok("POST", "/api/agents/Triage/restart")
    site.until(lambda: thread["metadata"]["session"] == "")
    assert thread["metadata"]["turn_count"] == "8"
