"""Thread records in the store, and the journal that writes them."""

import asyncio

from msgspec.structs import replace

from control_room.model import Turn
from control_room.model.events import Events, SessionCleared, ThreadWritten
from control_room.model.turns import Usage
from control_room.room.history.turns import TurnHistory
from control_room.store.store import Store
from tests.support.twelve_writes import NAME, STEPS


def with_store(folder, test):
    async def run():
        store = Store(folder / "room.db", print)
        await store.open()
        try:
            await test(store)
        finally:
            await store.close()

    asyncio.run(run())


def test_the_twelve_writes(tmp_path):
    async def test(store):
        notes = {}
        for step in STEPS:
            await (store.write_thread(step.record) if step.record else store.clear_session(NAME))
            notes[step.note] = step.expected
            assert await store.threads() == list(notes.values())

    with_store(tmp_path, test)


def test_a_turn_is_counted_once_and_a_reset_holds(tmp_path):
    async def test(store):
        events, seen, asked = Events(), [], []
        events.subscribe(seen.append)
        journal = TurnHistory(store, events)

        async def down(channel, name):
            raise ConnectionError

        async def kept(channel, name):
            asked.append((channel, name))
            return "from-elsewhere"

        async def measure():
            await store.caught_up()
            return Usage(input_tokens=7)

        journal.session_sources += [down, kept]
        assert await journal.recall("notes", "Ann") == "from-elsewhere"
        turn = Turn(id="t", agent="Ann", channel="notes", input="Hi", started=1, session="S")
        journal.record(turn)
        journal.record(replace(turn, status="ok", output="Hello", ended=2), measure)
        journal.clear_session("Ann")
        await journal.undelivered("t", "the vault is down")

        [thread], [stored] = await store.threads(), await store.turns("Ann", 0)
        assert (thread.status, thread.turn_count, thread.session) == ("error", 1, None)
        assert thread.usage == stored.usage == Usage(input_tokens=7)
        assert stored.output == "The reply was not delivered: the vault is down\n\nHello"
        written = [event.record for event in seen if isinstance(event, ThreadWritten)]
        assert [(r.channel, r.phase, r.same_turn) for r in written] == [
            ("notes", "start", False),
            ("notes", "end", False),
            ("notes", "end", True),
        ]
        assert SessionCleared("Ann") in seen
        assert await journal.recall("notes", "Ann") is None
        assert asked == [("notes", "Ann")]

    with_store(tmp_path, test)
