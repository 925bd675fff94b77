"""Charges an agent for each model request once, whatever becomes of the turn that made it.

The meter follows every conversation that the agent's program names, until that program has gone.
Each charge is stored with the place that it was read up to, so a room that was killed carries on
from there.
"""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from pkgutil import resolve_name
from typing import Protocol, TypeVar

from msgspec import Struct

from control_room.agents.usage import ModelCall, ReadPosition, Record
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.config.settings import AgentSettings
from control_room.model.spending import ContextUse, Tokens
from control_room.model.turns import Usage
from control_room.vendors import CLIS

T = TypeVar("T")

_WRITTEN_WITHIN = 0.25
"""A CLI writes its record in the background, and says nothing when it has."""
_READ_EVERY = 0.5
"""The seconds between two readings while a CLI shows signs of work."""


class MeterState(Struct, frozen=True, kw_only=True):
    """Holds what a meter needs to carry on after the room restarts."""

    places: tuple[ReadPosition, ...] = ()
    price_keys: tuple[str, ...] = ()
    """The agent's `model` setting and its CLI, which `prices:` may name."""
    untaken: Usage = Usage()
    """What has been charged, but not yet put down to a turn."""
    launch_tokens: Tokens = Tokens()
    """What has been charged since the meter was last closed."""
    cost_before: float | None = None
    """What a headless conversation had cost when this run of it began."""


class Accounts(Protocol):
    """Keeps the room's accounts, which a meter adds to."""

    def charge(self, name: str, calls: Sequence[ModelCall], price_keys: Sequence[str]) -> None:
        """Add requests to an agent's account."""

    def reprice(self, name: str, price_keys: Sequence[str], dollars: float) -> None:
        """Replace the estimate for a headless run with the cost that the CLI reports."""

    async def save(self, name: str, state: MeterState) -> None:
        """Store the accounts and a meter's state in one write."""


class Meter:
    """Reads one agent's transcripts, and charges the requests in them."""

    def __init__(self, name: str, accounts: Accounts, state: MeterState) -> None:
        self.largest_request: ModelCall | None = None
        """The largest request that this meter has charged."""
        self._launch_tokens = state.launch_tokens
        self.context: ContextUse | None = None
        """How full the context of the agent's present conversation is, if that is known."""
        self._present: str | None = None
        """The path of that conversation's record."""
        self._name = name
        self._accounts = accounts
        self._records = {place.path: _open_record(place) for place in state.places}
        self._price_keys = state.price_keys
        self._untaken = state.untaken
        self._known: dict[str, Tokens] = {}
        self._cost_before = state.cost_before
        self._tasks = Tasks()
        self._lock = asyncio.Lock()
        self._read_due = False
        self._watching: asyncio.Task[None] | None = None

    async def follow(self, settings: AgentSettings, path: object) -> None:
        """Charge the requests that a conversation gets from this moment on."""
        if not isinstance(path, str) or not path:
            return
        self._present = path
        if path in self._records:
            return
        place = ReadPosition(str(settings.cli), path, time.time())

        async def add() -> None:
            record = self._records.setdefault(path, _open_record(place))
            self.price_as(settings)
            calls = await self._read_new_calls()
            if settings.headless and self._cost_before is None:
                self._cost_before = record.totals_before.dollars
            await self._store(calls)

        await self._exclusively(add)

    async def read(self) -> None:
        """Charge what the records have gained."""
        if self._records:
            await self._exclusively(self._read)

    def wake(self) -> None:
        """Have the records read soon, since the program has shown a sign of work."""
        self._read_due = True
        if self._records and (self._watching is None or self._watching.done()):
            self._watching = self._tasks.start(self._read_while_active())

    async def take(self) -> Usage | None:
        """Return what was charged since the last turn took its share, or None if nothing was."""

        async def take() -> Usage | None:
            await self._read()
            usage, self._untaken = self._untaken, Usage()
            if usage == Usage():
                return None
            await self._store([])
            return usage

        return await self._exclusively(take)

    async def take_soon(self) -> Usage | None:
        """Return what `take` does, once a CLI that is still running has had time to write."""
        await self.let_cli_write()
        return await self.take()

    async def let_cli_write(self) -> None:
        """Wait until a reply that the CLI has just had should be in its record."""
        if self._records:
            await asyncio.sleep(_WRITTEN_WITHIN)

    async def close(self) -> None:
        """Charge the last requests of a program that has gone, and stop following its records."""

        async def close() -> None:
            if self._records:
                await self._close(Tokens(), None)

        await self._exclusively(close)

    async def close_run(self, reported: Tokens, cost: float | None, *, resumed: bool) -> None:
        """Close the meter after a headless run, which may report more than its records hold.

        `reported` are the tokens of this run, and `cost` the dollars of the whole conversation.
        """

        async def close() -> None:
            if not resumed:
                self._cost_before = 0.0
            await self._close(reported, cost)

        await self._exclusively(close)

    @property
    def price_keys(self) -> Sequence[str]:
        return self._price_keys

    def price_as(self, settings: AgentSettings) -> None:
        """Price what follows by the model in these settings, or else by their CLI."""
        self._price_keys = settings.model or "", str(settings.cli)

    async def _exclusively(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run one piece of work at a time, and to its end: what was read must also be charged."""

        async def locked() -> T:
            async with self._lock:
                return await work()

        return await asyncio.shield(self._tasks.start(locked()))

    async def _read_while_active(self) -> None:
        while self._read_due:
            self._read_due = False
            await asyncio.sleep(_READ_EVERY)
            await self.read()

    async def _read(self) -> None:
        if calls := await self._read_new_calls():
            await self._store(calls)

    async def _read_new_calls(self) -> list[ModelCall]:
        def read() -> list[ModelCall]:
            return [call for record in self._records.values() for call in record.read(self._known)]

        calls = await asyncio.to_thread(read) if self._records else []
        if self._present in self._records:
            self.context = self._records[self._present].context
        return calls

    async def _close(self, reported: Tokens, cost: float | None) -> None:
        """Charge what only the CLI's sums show, and drop the records in the same write."""
        await self._read()
        records = self._records.values()
        summed = sum((r.totals.tokens.beyond(r.totals_before.tokens) for r in records), Tokens())
        stated = max(summed, reported, key=lambda tokens: tokens.total)
        if stated.total > self._launch_tokens.total:
            rest = stated.beyond(self._launch_tokens)
            model = self.context.model if self.context else None
            self._charge([ModelCall(f"unlisted {uuid.uuid4()}", time.time(), model, rest)])
        cost = cost or max((record.totals.dollars for record in records), default=0.0)
        if self._cost_before is not None and cost > self._cost_before:
            dollars = cost - self._cost_before
            self._untaken += Usage(total_cost_usd=dollars)
            self._accounts.reprice(self._name, self._price_keys, dollars)
        if self._watching:
            self._watching.cancel()
        self._records, self._known = {}, {}
        self._launch_tokens, self._cost_before = Tokens(), None
        await self._store([])

    def _charge(self, calls: Sequence[ModelCall]) -> None:
        tokens = sum((call.tokens for call in calls), Tokens())
        for call in calls:
            if (
                self.largest_request is None
                or call.tokens.total > self.largest_request.tokens.total
            ):
                self.largest_request = call
        self._launch_tokens += tokens
        self._untaken += tokens.usage()
        self._accounts.charge(self._name, calls, self._price_keys)

    async def _store(self, calls: Sequence[ModelCall]) -> None:
        """Charge requests and store the meter's state, with no wait between the two."""
        if calls:
            self._charge(calls)
        state = MeterState(
            places=tuple(record.place() for record in self._records.values()),
            price_keys=self._price_keys,
            untaken=self._untaken,
            launch_tokens=self._launch_tokens,
            cost_before=self._cost_before,
        )
        await self._accounts.save(self._name, state)


def _open_record(place: ReadPosition) -> Record:
    """Return the reader of a transcript, in the format of the CLI that writes it."""
    name = CLIS[place.cli].transcript
    if name is None:
        raise RoomError(
            f"The spec of {place.cli} names no `transcript` class to read {place.path}."
        )
    record: Record = resolve_name(name)(place)
    return record
