"""Which of a vault's notes reach the agents, with which files, and who hears of a refusal."""

import asyncio
import contextlib

import pytest

from control_room.base.background import Tasks
from control_room.transports import InboundMessage, Refused, TryLater
from control_room.transports.vault import intake, late_files
from tests.support.site import bot, until
from tests.transports.support import Api, wait_for
from tests.transports.test_vault import OUTBOUND, Idle, started
from tests.transports.vault import INBOUND, now


class Room(Idle):
    """A context that runs the transport's tasks, and takes each key once."""

    def __init__(self):
        super().__init__()
        self.tasks, self.taken, self.warnings = Tasks(), {}, {}
        self.full, self.names = False, {None}

    def run(self, work):
        self.tasks.start(work)

    def warn(self, topic, text):
        self.warnings[topic] = text

    async def has_taken(self, key):
        return key in self.taken

    async def emit(self, message, key):
        if self.full:
            raise TryLater("The queue is full.", 0.01)
        if message.to not in self.names:
            raise Refused(f"There is no {message.to}.")
        return self.taken.setdefault(key, message) is message

    def texts(self):
        return [message.content for message in list(self.taken.values())]

    @contextlib.asynccontextmanager
    async def running(self, vault):
        async with started(vault, self) as transport:
            try:
                yield transport
            finally:
                await self.tasks.close()


async def soon(condition):
    await asyncio.to_thread(until, condition)


async def catch_up(room, vault):
    """Run the transport until it has taken a note that sorts after all others."""
    last = vault.add("last", created="9999-01-01T00:00:00Z")
    async with room.running(vault):
        await soon(lambda: last["id"] in room.taken)
    del room.taken[last["id"]], vault.notes[last["id"]]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(intake, "FILE_WAIT", 0)
    monkeypatch.setattr(late_files, "_SHORTEST_PAUSE", 0.02)


@pytest.mark.parametrize("newer", [False, True])
def test_no_date_and_no_other_trigger_hides_a_note(vault, newer):
    vault.newer, room = newer, Room()
    for _ in range(410):
        vault.add("for others", "elsewhere", created="2020-01-01T00:00:00Z")
    untagged = vault.add("tagged later", tag="draft", created="2021-01-01T00:00:00Z")
    vault.add("second", created="2090-01-01T01:00:00Z")
    vault.add("first", created="2090-01-01T09:00:00+09:00")
    vault.add("ours", control_room_rendered_at="then")
    vault.add("done", status="handled")
    asyncio.run(catch_up(room, vault))
    untagged["tags"][:] = [INBOUND.removeprefix("#") if newer else INBOUND]
    vault.add("backdated", created="2019-01-01T00:00:00Z")
    vault.add("read aloud", tts_rendered_at="then")
    asyncio.run(catch_up(room, vault))
    assert room.texts() == ["first", "second", "backdated", "tagged later", "read aloud"]


def test_a_stored_cursor_repeats_nothing_and_hides_nothing(vault):
    room = Room()
    room.state[f"seen:{vault.url}/default"] = "2090-01-01T09:00:00+09:00"
    room.taken[vault.add("taken")["id"]] = InboundMessage(content="taken")
    vault.add("answered by another program", hook_rendered_at="then")
    vault.add("behind the cursor")
    asyncio.run(catch_up(room, vault))
    vault.add("read aloud", tts_rendered_at="then")
    asyncio.run(catch_up(room, vault))
    assert room.texts() == ["taken", "behind the cursor", "read aloud"]


def test_a_refused_note_is_answered_once_and_taken_when_it_is_edited(vault, monkeypatch):
    monkeypatch.setattr(intake, "SEARCH_EVERY", 0.02)
    room = Room()
    note, deleted = (vault.add(text, to="Zed", created="2020-01-01") for text in ("hello", "bye"))
    asyncio.run(catch_up(room, vault))
    assert all("There is no Zed" in text for text in room.warnings.values())
    room.names.add("Zed")  # The writer was told that it failed, and may have sent it anew.
    asyncio.run(catch_up(room, vault))
    answers = [(n["metadata"]["in_reply_to"], n["content"]) for n in vault.tagged(OUTBOUND)]
    assert answers == [(n["id"], "Not passed on. There is no Zed.") for n in (note, deleted)]
    assert room.texts() == []

    async def scene():
        async with room.running(vault):
            vault.notes[note["id"]] |= {"content": "hello again", "updatedAt": now()}
            del vault.notes[deleted["id"]]
            await soon(lambda: list(room.warnings.values()) == [None, None])

    asyncio.run(scene())
    assert room.texts() == ["hello again"]


def test_a_file_that_is_attached_late_follows_its_note_also_after_a_restart(vault):
    room, note = Room(), vault.add("look", files={"d/1.png": b"1"}, reply_to="dev")
    asyncio.run(catch_up(room, vault))
    vault.attach(note, "d/2.png", b"2")

    async def scene():
        async with room.running(vault):
            await soon(lambda: len(room.taken) == 2)
            vault.attach(note, "d/3.png", b"3")
            await soon(lambda: len(room.taken) == 3)

    asyncio.run(scene())
    paths = [[file.path for file in message.attachments] for message in room.taken.values()]
    assert paths == [["d/1.png"], ["d/2.png"], ["d/3.png"]]
    assert [m.meta.get("reply_to") for m in room.taken.values()] == ["dev", None, None]


def test_notes_that_are_turned_away_share_one_search(vault):
    room = Room()
    room.full = True

    async def scene():
        async with room.running(vault) as transport:
            for number in range(12):
                await transport.write_inbound(InboundMessage(content=f"note {number}"))
            room.full = False
            await soon(lambda: len(room.taken) == 12)

    asyncio.run(scene())
    searches = [target for _, target in vault.calls if "tag=%23" in target and "=200" in target]
    assert 1 <= len(searches) <= 3


def test_a_room_behind_a_trigger(site, vault):
    vault.add("x" * 5_000_000)
    channel = vault.settings(webhook_secret="hook-secret-1")
    site.up({"Bot": bot("--osc", channels=["notes"])}, channels={"notes": channel}, http={})
    wait_for(site, "notes", "up")
    assert "over 1 MB" in site.until(lambda: vault.tagged(OUTBOUND))[0]["content"]
    api = Api(site)
    hook = "/api/vault/inbound?secret=hook-secret-1"
    vault.trigger = "control_room", f"http://{api.address}{hook}"

    note = vault.add("look at this", files={"d/a.png": b"1"})
    site.until(lambda: "control_room_rendered_at" in vault.notes[note["id"]]["metadata"])
    (prompt,) = site.until(lambda: site.heard("Bot"))
    assert "look at this" in prompt and "a.png, image/png" in prompt

    lost = vault.add("hello", to="nobody")
    answer = site.until(lambda: vault.tagged(OUTBOUND)[1:])[0]
    assert answer["metadata"]["in_reply_to"] == lost["id"] and "nobody" in answer["content"]
    assert f"The note {lost['id']} was not passed on" in site.warnings()
    api.ok("POST", hook, {"note": vault.add("a record of turns", tag="#agent/thread")})
    assert len(site.messages(to="Bot")) == 1

    files = {"a.diff": b"-a\n+```\n", "b.zip": b"PK\0\xff", "c.png": b"picture"}
    for name, data in files.items():
        (site.project / name).write_bytes(data)
    sent = api.ok("POST", "/api/reply", {"channel": "notes", "text": "Done", "files": list(files)})
    (id,), left_out = sent["sent"], sent["left_out"]
    assert left_out.startswith("Not attached: b.zip") and ".zip not allowed" in left_out
    assert vault.notes[id]["content"] == f"Done\n\na.diff:\n\n````\n-a\n+```\n````\n\n{left_out}"
    assert [vault.files[file["path"]] for file in vault.attached[id]] == [b"picture"]
    site.until(lambda: [m for m in site.messages() if "left only in part" in m["body"]])
    assert api.call("POST", "/api/reply", {"channel": "notes", "files": ["b.zip"]})[0] == 400
