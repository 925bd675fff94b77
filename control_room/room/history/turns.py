"""Keeps every turn of every agent, and the threads that they add up to.

Views hear of a turn at once. Its write may have to wait for the CLI's record of what it used, so
each agent's writes stand in a line. One that fails is kept by the store, and the room carries on.
"""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from control_room.base.background import Tasks
from control_room.model import Json, Turn
from control_room.model.events import Events, SessionCleared, ThreadWritten, TurnChanged, TurnEvent
from control_room.model.turns import Measure, ThreadRecord
from control_room.store.store import Store

log = logging.getLogger(__name__)

SessionSource = Callable[[str, str], Awaitable[str | None]]
"""Given a channel and an agent's name, the session that is kept for them elsewhere."""

_SOURCE_WAIT = 10.0
_SESSION = re.compile(r"\w[\w-]{0,127}", re.ASCII)
"""It goes on a command line, so it must not pass for a flag."""


class TurnHistory:
    def __init__(self, store: Store, events: Events) -> None:
        self.session_sources: list[SessionSource] = []
        self._store = store
        self._events = events
        self._tasks = Tasks()
        self._last: dict[str, asyncio.Task[None]] = {}

    async def caught_up(self) -> None:
        """Wait until all that has been recorded so far is on disk."""
        if self._last:
            await asyncio.wait(self._last.values())

    def record(self, turn: Turn, measure: Measure | None = None) -> None:
        """Store a turn that began, grew or ended. `measure` finds out what an ended one used."""

        async def write() -> None:
            await self._write(replace(turn, usage=await measure()) if measure else turn)

        self._in_line(turn.agent, write)
        self._events.emit(TurnChanged(turn))

    def announce_step(self, turn: Turn, data: Json) -> None:
        """Tell the views of one step of a headless turn. Steps are not stored."""
        self._events.emit(TurnEvent(turn.agent, turn.channel or turn.agent, data))

    def undelivered(self, turn_id: str, reason: str) -> asyncio.Task[None]:
        """Mark a turn as an error, in the background, because its reply did not arrive."""

        async def correct() -> None:
            await self.caught_up()
            turn = await self._store.turn(turn_id)
            if turn and turn.status == "ok":
                text = f"The reply was not delivered: {reason}\n\n{turn.output}".rstrip()
                await self._in_line(turn.agent, lambda: self._correct(turn, text))

        return self._tasks.start(correct())

    def clear_session(self, name: str) -> None:
        async def clear() -> None:
            await asyncio.wait([self._store.clear_session(name)])
            self._events.emit(SessionCleared(name))

        self._in_line(name, clear)

    async def recall(self, channel: str, name: str) -> str | None:
        """Return the session that a transport keeps for an agent with no thread in this room."""
        if not self.session_sources:
            return None
        await self.caught_up()
        if await self._store.thread(name):
            return None
        for source in self.session_sources:
            try:
                async with asyncio.timeout(_SOURCE_WAIT):
                    session = await source(channel, name)
            except Exception as error:  # Whatever is wrong out there, the turn can still run.
                log.warning("Cannot read %s's session from #%s: %r", name, channel, error)
                continue
            if session and _SESSION.fullmatch(session):
                return session
        return None

    async def _correct(self, turn: Turn, text: str) -> None:
        failed = replace(turn, status="error", output=text)
        # The session may have been reset since, and must not come back.
        await self._write(failed, same_turn=True, session=None)
        self._events.emit(TurnChanged(failed))

    async def _write(self, turn: Turn, **changes: object) -> None:
        record = replace(record_of(turn), **changes)
        # An open turn is stored with each receipt, and this copy of it may be older.
        ended = None if turn.status == "working" else turn
        await asyncio.wait([self._store.write_thread(record, ended)])
        self._events.emit(ThreadWritten(record))

    def _in_line(self, name: str, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        earlier = self._last.get(name)

        async def in_turn() -> None:
            if earlier:
                await asyncio.wait([earlier])
            await work()

        self._last[name] = task = self._tasks.start(in_turn())
        return task


def record_of(turn: Turn) -> ThreadRecord:
    working, stopped = turn.status == "working", turn.status == "interrupted"
    return ThreadRecord(
        channel=turn.channel or turn.agent,
        name=turn.agent,
        mode=turn.mode,
        status="working" if working else "ok" if turn.status == "ok" else "error",
        phase="start" if working else "end",
        input=turn.input,
        output=turn.output or ("The turn was interrupted." if stopped else ""),
        started_at=_iso(turn.started),
        ended_at=_iso(turn.ended) if turn.ended else "",
        usage=turn.usage,
        session=turn.session,
        thread_id=turn.id,
    )


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
