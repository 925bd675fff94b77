"""What can be asked over the control socket. Each operation is a typed request that runs itself."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ClassVar

import msgspec

from control_room import __version__
from control_room.agents.agent import Agent
from control_room.base import installed
from control_room.base.errors import RoomError, UsageError
from control_room.compose import Room
from control_room.model import Json
from control_room.relay import commands
from control_room.room.operator.local import Operator
from control_room.server.callers import Caller
from control_room.server.control.spooling import spool_list
from control_room.server.decoding import read_json
from control_room.store import listings
from control_room.store.connection import StoreError

_OPERATIONS: dict[str, type[Operation]] = {}


@dataclass(frozen=True)
class Call:
    room: Room
    caller: Caller
    stream: Callable[[object], Awaitable[None]]
    """Sends a line before the answer."""

    @property
    def operator(self) -> Operator:
        return Operator(self.room, "cli")

    @property
    def agent(self) -> Agent:
        if self.caller.agent is None:
            raise RoomError("This works only from an agent's pane, which says who is asking.")
        return self.caller.agent


class Operation(msgspec.Struct):
    for_operator: ClassVar[bool] = True
    waits: ClassVar[bool] = False
    """Whether it may wait for long, and is cancelled when its client hangs up."""
    bare: ClassVar[bool] = False
    """Whether the result goes out as it is, for a client that does not parse it."""

    def __init_subclass__(cls) -> None:
        _OPERATIONS[cls.name()] = cls

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    async def run(self, call: Call) -> object:
        raise NotImplementedError


def decode(line: bytes) -> Operation:
    try:
        fields = read_json(line)
        name = msgspec.convert(fields, Json).get("op")
        if not isinstance(name, str) or name not in _OPERATIONS:
            raise UsageError(
                f"This room (version {__version__}) has no operation {name!r}. If Control Room was "
                f"upgraded, restart the room: {installed.RESTART}"
            )
        return msgspec.convert(fields, _OPERATIONS[name])
    except ValueError as error:
        raise UsageError(f"The request is malformed: {error}") from None


class Attach(Operation):
    env: dict[str, str]


class Down(Operation):
    async def run(self, call: Call) -> object:
        try:
            await call.room.store.caught_up()
            unstored = None
        except StoreError as error:
            unstored = str(error)
        asyncio.get_running_loop().call_soon(call.operator.stop)
        return {"room": call.room.paths.name, "unstored": unstored}


class Status(Operation):
    for_operator = False

    async def run(self, call: Call) -> object:
        room = call.room
        agents = [
            {
                "name": agent.name,
                "state": agent.state,
                "pid": agent.pane.pid if agent.pane.running else None,
                "queued": len(room.relay.open_messages.waiting(agent.name)),
                "cli": agent.cli or None,
                "detail": agent.detail,
                "awaiting": room.relay.awaits.awaiting(agent.name),
                "spawner": agent.spawner,
            }
            for agent in room.roster
        ]
        return {
            "room": room.paths.name,
            "pid": os.getpid(),
            "agents": agents,
            "config": str(room.paths.config),
            "version": __version__,
            "build": installed.BUILD,
            "pending": len(room.requests.pending()),
            "leftovers": room.recovery.leftovers(),
            "warnings": room.warnings.current(),
            "notes": call.operator.notes(),
            "clients": call.operator.clients(),
            "transports": call.operator.transports(),
            "http": room.http_url,
            "paused": call.operator.paused(),
            "loops": len(call.operator.loops()),
        }


class Screen(Operation):
    for_operator = False
    agent: str
    history: bool = False

    async def run(self, call: Call) -> object:
        return call.room.roster[self.agent].pane.text(history=self.history)


class Threads(Operation):
    for_operator = False
    agent: str | None = None
    limit: int = 0

    async def run(self, call: Call) -> object:
        await call.room.turns.caught_up()
        return await call.room.store.read(
            lambda db: spool_list(listings.threads(db, self.limit, self.agent))
        )


class Restart(Operation):
    agent: str
    fresh: bool = False

    async def run(self, call: Call) -> object:
        await call.operator.restart(self.agent, fresh=self.fresh)
        return _started(call.room.roster[self.agent])


class Spawn(Operation):
    """From a pane this is a request, as it is from its outbox."""

    for_operator = False
    agent: str
    cli: str
    task: str | None = None
    model: str | None = None
    role: str | None = None
    worktree: bool = False
    base: str | None = None

    async def run(self, call: Call) -> object:
        more: Json = {"model": self.model, "role": self.role, "base": self.base}
        if self.worktree or self.base:
            more["worktree"] = True
        if call.caller.is_operator:
            await call.operator.spawn(self.agent, self.cli, self.task, **more)
            return _started(call.room.roster[self.agent])
        wish = commands.Spawn(self.agent, self.cli, self.task or "", **more)
        return _started(await call.room.spawning.spawn(call.agent.name, wish))


class Release(Operation):
    for_operator = False
    agent: str

    async def run(self, call: Call) -> object:
        name = call.room.roster[self.agent].name
        if call.caller.is_operator:
            await call.operator.release(name)
        else:
            name = await call.room.spawning.release(call.agent.name, name)
        return {"name": name}


def _started(agent: Agent) -> Json:
    return {"name": agent.name, "state": agent.state, "detail": agent.detail}


class Hook(Operation):
    for_operator = False
    waits = bare = True
    event: Json

    async def run(self, call: Call) -> object:
        if call.agent.profile is None:  # An empty answer would let a tool run unchecked.
            raise RoomError(f"{call.agent.name} is no longer running.")
        return await call.agent.profile.hook(self.event)


class Listen(Operation):
    """Claude Code's plugin, waiting for messages."""

    for_operator = False
    waits = True

    async def run(self, call: Call) -> object:
        profile = call.agent.profile
        if profile is None:
            raise RoomError(f"{call.agent.name} is no longer running.")
        prompts: asyncio.Queue[Json] = asyncio.Queue()
        disconnect = profile.connect_plugin(prompts.put_nowait)
        try:
            while True:
                await call.stream(await prompts.get())
        finally:
            disconnect()
