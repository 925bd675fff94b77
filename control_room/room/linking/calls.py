"""Carries actions from the near room to the far one, and their results back."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any, TypeVar

import msgspec

from control_room.actions.action import Action
from control_room.actions.table import BY_NAME, row_of
from control_room.base.errors import RoomError, explain
from control_room.base.text import clean, excerpt
from control_room.room.linking.frames import Call, Result
from control_room.room.linking.wire import Wire

log = logging.getLogger(__name__)
R = TypeVar("R")
Perform = Callable[[Action[Any], str], Awaitable[Any]]
"""Carries out an action as the operator, on the surface that is named."""

_LONGEST_REFUSAL = 20_000


class Calls:
    """The near room's calls on one wire that wait for their results."""

    def __init__(self, room: str, wire: Wire) -> None:
        self._room = room
        self._wire = wire
        self._ids = count(1)
        self._waiting: dict[int, asyncio.Future[Result | None]] = {}

    async def call(self, action: Action[R], surface: str) -> R:
        row, id = row_of(action), next(self._ids)
        self._wire.send(Call(id, row.name, msgspec.to_builtins(action), surface))
        self._waiting[id] = asyncio.get_running_loop().create_future()
        try:
            result = await self._waiting[id]
        finally:
            del self._waiting[id]
        if result is None:
            raise RoomError(
                f"The link to {self._room} went down before it answered, so this may or may not "
                "have been done. Look again once the link is back."
            )
        if result.error is not None:
            raise RoomError(f"{self._room}: {clean(result.error[:_LONGEST_REFUSAL])}")
        try:
            value: R = msgspec.json.decode(result.value, type=row.result_type)
        except ValueError as error:
            problem = excerpt(str(error), 200)
            raise RoomError(f"The answer of {self._room} cannot be read: {problem}") from None
        return value

    def settle(self, result: Result) -> None:
        waiting = self._waiting.get(result.id)
        if waiting and not waiting.done():
            waiting.set_result(result)

    def abandon(self) -> None:
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result(None)


async def answer(call: Call, room: str, wire: Wire, perform: Perform) -> None:
    """Carry out a call of the near room that is named, and send the result."""
    try:
        if call.action not in BY_NAME:
            raise RoomError(f"It has no action {excerpt(call.action)!r}. Upgrade it.")
        action = BY_NAME[call.action].parse(call.fields)
        value = await perform(action, f"room {room}: {excerpt(call.surface, 200)}")
        wire.send(Result(call.id, msgspec.Raw(msgspec.json.encode(value))))
    except (RoomError, OSError) as error:
        wire.send(Result(call.id, error=explain(error)))
    except Exception as error:
        log.exception("A call from %s failed", room)
        wire.send(Result(call.id, error=f"The room hit a bug ({error!r}). See its log."))
