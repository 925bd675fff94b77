"""Serves relay-pty's inject socket for one agent: a JSON object on each line, both ways."""

from __future__ import annotations

import asyncio
import contextlib
import re
import socket
import time
from collections.abc import Awaitable, Callable
from typing import Annotated, cast

import msgspec
from msgspec import Struct

from control_room.agents.agent import Agent
from control_room.base.background import Tasks, Wakeup
from control_room.base.errors import RoomError
from control_room.model import Json, Message
from control_room.model.events import Event, Events, MessageChanged, QueueChanged
from control_room.model.meta import MessageMeta
from control_room.relay.draft import Draft
from control_room.relay.queues import QueueFull
from control_room.relay.relay import Relay
from control_room.room.team.host import AgentHost
from control_room.room.team.lifecycle import AgentLifecycle
from control_room.room.team.spawning import Spawning
from control_room.server.agent_relay.frames import now_ms
from control_room.server.agent_relay.identity import NOBODY, Identities
from control_room.server.decoding import read_json

MAX_LINE = 2 << 20
_STATUSES = {
    "queued": "queued",
    "held": "queued",
    "delivering": "injecting",
    "delivered": "delivered",
    "answered": "delivered",
    "failed": "failed",
    "dropped": "failed",
}


class _Inject(Struct, tag="inject"):
    id: Annotated[str, msgspec.Meta(max_length=256)]
    sender: str = msgspec.field(name="from")
    body: str
    priority: Annotated[int, msgspec.Meta(ge=-(1 << 31), lt=1 << 31)] = 0


class _Status(Struct, tag="status"):
    pass


class _SendEnter(Struct, tag="send_enter"):
    id: str


class _Shutdown(Struct, tag="shutdown"):
    pass


_Request = _Inject | _Status | _SendEnter | _Shutdown
MakeConnection = Callable[[Agent, asyncio.StreamWriter], "InjectConnection"]


def read_line(line: bytes) -> _Request:
    """Decode one request. Raise ValueError if the line is not one."""
    return cast(_Request, msgspec.convert(read_json(line), _Request))


class Injector:
    """Accepts the connections to one agent's inject socket."""

    def __init__(self, agent: Agent, make_connection: MakeConnection, tasks: Tasks) -> None:
        self._agent = agent
        self._make_connection = make_connection
        self._tasks = tasks
        self._connections: set[InjectConnection] = set()

    def serve(self, listener: socket.socket) -> Awaitable[asyncio.Server]:
        return asyncio.start_unix_server(self._accept, sock=listener, limit=MAX_LINE)

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = self._make_connection(self._agent, writer)
        self._connections.add(connection)
        task = self._tasks.start(connection.serve(reader))
        task.add_done_callback(lambda _: self._connections.discard(connection))


class InjectConnection:
    """Answers one client's requests, and reports what becomes of the messages that it sent."""

    def __init__(
        self,
        agent: Agent,
        writer: asyncio.StreamWriter,
        *,
        relay: Relay,
        events: Events,
        identities: Identities,
        lifecycle: AgentLifecycle,
        spawning: Spawning,
    ) -> None:
        self._agent = agent
        self._writer = writer
        self._relay = relay
        self._events = events
        self._identities = identities
        self._lifecycle = lifecycle
        self._spawning = spawning
        self._caller = identities.caller(writer.get_extra_info("socket"))
        self._reported: dict[str, str] = {}
        """The status last reported for each of its messages that still wait."""
        self._settled = Wakeup()
        self._reported_full: str | None = None
        self._releasing = False

    async def serve(self, reader: asyncio.StreamReader) -> None:
        """Answer requests until the client ends its input and its messages are settled."""
        unsubscribe = self._events.subscribe(self._on_event)
        try:
            while not self._releasing:
                line = await self._read(reader)
                if not line:
                    break
                if line.strip():
                    await self._answer(line)
                await self._writer.drain()  # A client that does not read is not read either.
                await asyncio.sleep(0)
            # Tools such as nc close their half at once, and still read.
            while self._reported and not self._writer.is_closing():
                await self._settled.wait()
        except ConnectionError:
            pass
        finally:
            unsubscribe()
            self._writer.close()

    def close(self) -> None:
        """Close the connection, unless it asked for the shutdown and awaits the answer."""
        if not self._releasing:
            self._writer.close()
            self._settled.wake()

    async def _read(self, reader: asyncio.StreamReader) -> bytes:
        try:
            return await reader.readline()
        except ValueError:
            self._write("error", message="The line is over 2 MB. Send the path of a file instead.")
            return b""

    async def _answer(self, line: bytes) -> None:
        try:
            request = read_line(line)
        except ValueError as error:
            self._write("error", message=f"Invalid JSON: {error}")
            return
        match request:
            case _Inject():
                await self._inject(request)
            case _Status():
                self._status()
            case _SendEnter():
                self._send_enter(request.id)
            case _Shutdown():
                await self._shutdown()

    async def _inject(self, request: _Inject) -> None:
        relay = self._relay
        name = self._agent.name
        rejected = f"Message {request.id} rejected (duplicate or backpressure)"
        if any(m.meta.inject == request.id for m in relay.open_messages.waiting(name)):
            self._write("error", message=rejected, id=request.id, cause="duplicate")
            return
        try:
            who = self._identities.sender(self._caller, request.sender)
            label = re.sub(r"[^\w.-]", "_", request.id[:7])
            draft = Draft(
                who.name,
                name,
                request.body,
                priority=request.priority,
                unverified=who.unverified,
                meta=MessageMeta(borrowed_name=who.borrowed, inject=request.id, label=label),
            )
            (message,) = await relay.send(draft)
        except QueueFull:
            self._reported_full = name
            self._write("error", message=rejected, id=request.id, cause="backpressure")
            self._write("backpressure", queue_length=relay.open_messages.load(name), accept=False)
        except RoomError as error:
            self._result(request.id, "failed", str(error))
        else:
            self._result(request.id, "queued")
            self._reported[message.id] = "queued"
            self._report(message)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, MessageChanged) and event.message.id in self._reported:
            self._report(event.message)
        elif isinstance(event, QueueChanged) and event.accept and event.name == self._reported_full:
            self._reported_full = None
            self._write("backpressure", queue_length=event.queue_length, accept=True)

    def _report(self, message: Message) -> None:
        status = _STATUSES[message.status]
        if status not in ("queued", self._reported[message.id]):
            self._reported[message.id] = status
            why = message.reason if status == "failed" else None
            self._result(message.meta.inject or "", status, why)
        if status in ("delivered", "failed"):
            del self._reported[message.id]
            self._settled.wake()

    def _status(self) -> None:
        agent = self._agent
        waiting = self._relay.open_messages.waiting(agent.name)
        self._write(
            "status",
            agent_idle=agent.look().state == "idle",
            queue_length=sum(message.status != "delivering" for message in waiting),
            cursor_position=None,
            last_output_ms=round((time.monotonic() - agent.pane.last_output) * 1000),
        )

    def _send_enter(self, id: str) -> None:
        agent = self._agent
        why = None
        if not self._caller.is_operator and self._caller.agent is not agent:
            why = "Only the operator may press keys in another pane."
        elif obstacle := cast(AgentHost, agent.host).recipient.obstacle_to_enter():
            why = f"{agent.name} {obstacle}."
        else:
            agent.pane.write(b"\r")
        error = {"error": why} if why else {}
        self._write("send_enter_result", id=id, success=not why, timestamp=now_ms(), **error)

    async def _shutdown(self) -> None:
        agent = self._agent
        caller = self._caller
        self._releasing = True
        if caller.is_operator or caller.agent is agent:
            # The answer goes first, since a caller in this pane ends with it.
            self._write("shutdown_ack")
            with contextlib.suppress(RoomError):  # Someone else was quicker.
                if caller.is_operator:
                    await self._lifecycle.release(agent.name)
                else:
                    await self._spawning.release(agent.name, agent.name)
            return
        try:
            await self._spawning.release(caller.agent.name if caller.agent else NOBODY, agent.name)
        except RoomError as error:
            self._releasing = False
            self._write("error", message=str(error))
        else:
            self._write("shutdown_ack")

    def _result(self, id: str, status: str, error: str | None = None) -> None:
        more = {"error": error} if error else {}
        self._write("inject_result", id=id, status=status, timestamp=now_ms(), **more)

    def _write(self, type: str, **fields: object) -> None:
        if not self._writer.is_closing():
            line: Json = {"type": type, **fields}
            self._writer.write(msgspec.json.encode(line) + b"\n")
