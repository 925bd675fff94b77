"""Holds the open requests until each is decided or withdrawn.

The first answer wins, and it is on disk before the agent hears of it. Nothing here allows anything
by itself: a timeout does not exist, and a vanished asker withdraws the request. An answer that
cannot be stored is refused, and the request stays open.
"""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.model import SYSTEM, Decision, Request
from control_room.model.events import Events, RequestOpened, RequestSettled
from control_room.model.tasks import Task
from control_room.permissions.edits import check_answer
from control_room.store.store import Store

MAX_OPEN = 200
_PAST = {"allow": "approved", "deny": "denied", "withdrawn": "withdrawn"}


@dataclass
class _Open:
    request: Request
    outcome: asyncio.Future[Decision]
    taken: Decision | None = None
    """The answer that came first, while it is being stored."""
    left: str | None = None
    """Why it would have been withdrawn meanwhile."""


class RequestQueue:
    def __init__(
        self,
        store: Store,
        events: Events,
        current_task: Callable[[str], Task | None] = lambda agent: None,
    ) -> None:
        self._store = store
        self._current_task = current_task
        self._events = events
        self._open: dict[str, _Open] = {}
        self._asking: Counter[str] = Counter()

    def pending(self) -> list[Request]:
        return [entry.request for entry in self._open.values()]

    def is_open(self, id: str) -> bool:
        return id in self._open and self._open[id].taken is None

    async def find(self, id: str) -> Request:
        """Return an open request. Raise RoomError, saying what became of any other."""
        entry = self._open.get(id)
        if entry is None or entry.taken:
            raise _too_late(id, entry.taken if entry else await self._store.decision(id))
        return entry.request

    async def record(self, request: Request, decision: Decision) -> Decision:
        """Store a request that is already decided. The decision holds only once it is stored."""
        request = await self._store.add_request(request, decision)
        self._events.emit(RequestSettled(request, decision))
        return decision

    async def ask(self, request: Request) -> Decision:
        """Wait for a decision. Cancelling withdraws the request."""
        if self._asking[request.agent] >= MAX_OPEN:
            why = f"{request.agent} has {MAX_OPEN} open requests. Wait for those to be decided."
            return await self.record(request, Decision(behavior="deny", by=SYSTEM, message=why))
        if task := self._current_task(request.agent):
            request = replace(request, task=task.label)
        self._asking[request.agent] += 1
        try:
            return await self._ask(request)
        finally:
            self._asking[request.agent] -= 1

    async def _ask(self, request: Request) -> Decision:
        try:
            request = await self._store.add_request(request)
        except asyncio.CancelledError:
            self._store.settle(request.id, _withdrawn("the agent moved on"))
            raise
        entry = self._open[request.id] = _Open(request, asyncio.get_running_loop().create_future())
        self._events.emit(RequestOpened(request))
        try:
            return await asyncio.shield(entry.outcome)
        finally:
            self._withdraw(entry, "it was answered or interrupted in the pane")

    async def decide(self, id: str, decision: Decision) -> None:
        entry = self._open[(await self.find(id)).id]
        if decision.input == entry.request.input:
            decision = replace(decision, input=None)
        if decision.behavior == "allow":
            check_answer(entry.request, decision.input)
        entry.taken = decision

        def stored(write: asyncio.Future[None]) -> None:
            if not write.exception():
                self._close(entry, decision)
            else:
                entry.taken = None
                if entry.left:
                    self._withdraw(entry, entry.left)

        write = self._store.settle(id, decision)
        write.add_done_callback(stored)
        await asyncio.shield(write)

    def withdraw_all(self, agent: str, why: str, except_tool: str | None = None) -> None:
        for entry in list(self._open.values()):
            if entry.request.agent == agent and entry.request.tool != except_tool:
                self._withdraw(entry, why)

    def _withdraw(self, entry: _Open, why: str) -> None:
        entry.left = why
        if entry.taken is None:
            entry.taken = _withdrawn(why)
            self._store.settle(entry.request.id, entry.taken)
            self._close(entry, entry.taken)

    def _close(self, entry: _Open, decision: Decision) -> None:
        del self._open[entry.request.id]
        entry.outcome.set_result(decision)
        self._events.emit(RequestSettled(entry.request, decision))


def _withdrawn(why: str) -> Decision:
    return Decision(behavior="withdrawn", by=SYSTEM, message=why)


def _too_late(id: str, earlier: Decision | None) -> RoomError:
    if earlier is None:
        return RoomError(f"There is no request {id}. `control-room pending` lists the open ones.")
    if earlier.behavior == "withdrawn":
        return RoomError(f"Request {id} was withdrawn: {earlier.message}.")
    where = f" ({way})" if (way := earlier.surface or earlier.rule) else ""
    return RoomError(f"Request {id} was already {_PAST[earlier.behavior]} by {earlier.by}{where}.")
