"""Defines the control socket's own operations, and decodes a request.

Most requests are actions from the table. The rest belong to the socket alone: they stream, send
results of any size, or serve the programs in a pane. Any caller may use those, except `attach` and
`link`.
"""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from control_room import __version__
from control_room.agents.agent import Agent
from control_room.base import installed
from control_room.base.errors import RoomError, UsageError
from control_room.model import (
    Json,
)
from control_room.room.operator.authority import NEEDS_PANE, Actor
from control_room.server.callers import Caller
from control_room.server.decoding import read_json

Method = TypeVar("Method", bound=Callable[..., Awaitable[object]])


@dataclass(frozen=True)
class Call:
    """One request's caller, and the way back to it."""

    caller: Caller
    stream: Callable[[object], Awaitable[None]]
    """Sends a line before the answer."""

    @property
    def actor(self) -> Actor:
        caller = self.caller
        agent = caller.agent.name if caller.agent else None
        pane = None if caller.is_operator else agent or f"A process from a pane ({caller.pid})"
        return Actor("cli", pane, agent, progress=lambda text: self.stream({"progress": text}))

    @property
    def agent(self) -> Agent:
        if self.caller.agent is None:
            raise RoomError(NEEDS_PANE)
        return self.caller.agent


@dataclass(frozen=True)
class Operation:
    """How to decode and answer the requests of one name."""

    request: type[msgspec.Struct]
    run: Callable[[Any, Call], Awaitable[object]]
    waits: bool = False
    """Whether it may wait for long, and is cancelled when its client hangs up."""
    bare: bool = False
    """Whether the result goes out as it is, for a client that does not parse it."""


class NoFields(msgspec.Struct):
    pass


def operation(
    name: str, request: type[msgspec.Struct] = NoFields, *, waits: bool = False, bare: bool = False
) -> Callable[[Method], Method]:
    """Mark a method `(self, request, call)` as an operation. Released names never change."""

    def mark(method: Method) -> Method:
        vars(method)["operation"] = (name, request, waits, bare)
        return method

    return mark


def find_operations(service: object) -> dict[str, Operation]:
    """Return the marked methods of an object, by the name of their operation."""
    found = {}
    for _, method in inspect.getmembers(service, inspect.ismethod):
        if hasattr(method, "operation"):
            name, request, waits, bare = method.operation
            found[name] = Operation(request, method, waits, bare)
    return found


def decode(line: bytes, requests: Mapping[str, type[msgspec.Struct]]) -> tuple[str, msgspec.Struct]:
    """Return a line's operation and its fields, given the struct of each operation."""
    try:
        fields = read_json(line)
        name = msgspec.convert(fields, Json).get("op")
        if not isinstance(name, str) or name not in requests:
            raise UsageError(
                f"This room (version {__version__}) has no operation {name!r}. If Control Room was "
                f"upgraded, restart the room: {installed.RESTART}"
            )
        return name, msgspec.convert(fields, requests[name])
    except ValueError as error:
        raise UsageError(f"The request is malformed: {error}") from None
