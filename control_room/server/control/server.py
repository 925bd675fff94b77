"""The room's private socket. A connection carries one request, as a line of JSON.

The answer is one line too: `{"result": ...}`, or `{"error": "...", "status": N}`. A few operations
take the connection over instead.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec

from control_room.base import installed
from control_room.base.background import Tasks
from control_room.base.errors import RoomError, UsageError, explain
from control_room.compose import Room
from control_room.model.events import Notice
from control_room.room.team.runtime_files import use_ssh_agent
from control_room.server.agent_relay.listeners import Listeners
from control_room.server.callers import Caller, identify
from control_room.server.control import (  # noqa: F401 (defines operations)
    deciding,
    history,
    messaging,
    operations,
    pairing,
    sign_ins,
    spending,
    tokens,
    tools,
    worktrees,
)
from control_room.server.control.operations import Call
from control_room.server.control.spooling import Spooled
from control_room.store.connection import StoreError

log = logging.getLogger(__name__)

MAX_REQUEST = 32 << 20
_LARGE_REQUEST = 1 << 18
_REQUEST_WAIT = 30
Attach = Callable[[socket.socket, list[int], dict[str, str]], Awaitable[None]]


class ControlServer:
    def __init__(self, room: Room, path: Path, attach: Attach) -> None:
        self._room = room
        self._path = path
        self._attach = attach
        self._loop = asyncio.get_running_loop()
        self._tasks = Tasks()
        self._decoding = asyncio.Lock()
        self._listener = socket.socket(socket.AF_UNIX)
        self._doors = Listeners(room)

    def listen(self) -> None:
        """From here on connections wait; `serve` starts to answer them."""
        self._path.unlink(missing_ok=True)
        self._listener.bind(str(self._path))
        self._path.chmod(0o600)
        self._listener.listen(socket.SOMAXCONN)
        self._listener.setblocking(False)
        self._doors.listen()

    def serve(self) -> None:
        self._tasks.supervise("The control socket", self._accept, self._room.warn)
        self._doors.serve()

    async def close(self) -> None:
        await self._doors.close()
        await self._tasks.close()
        self._listener.close()
        self._path.unlink(missing_ok=True)

    async def _accept(self) -> None:
        while True:
            try:
                connection, _ = await self._loop.sock_accept(self._listener)
            except OSError as error:
                log.warning("Cannot accept a connection: %s", error)
                await asyncio.sleep(0.5)  # Out of descriptors; trying again at once would spin.
            else:
                self._tasks.start(self._converse(connection))

    async def _converse(self, connection: socket.socket) -> None:
        fds: list[int] = []
        with contextlib.ExitStack() as cleanup, contextlib.suppress(ConnectionError, TimeoutError):
            cleanup.callback(connection.close)
            cleanup.callback(_close_all, fds)
            try:
                async with asyncio.timeout(_REQUEST_WAIT):
                    request = await self._decode(await self._read_line(connection, fds))
                caller = identify(connection, self._room)
                await self._admit(request, caller)
                if isinstance(request, operations.Attach):
                    use_ssh_agent(self._room.paths, request.env.get("SSH_AUTH_SOCK"))
                    cleanup.pop_all()
                    await self._attach(connection, fds, request.env)
                else:
                    await self._answer(connection, request, caller)
            except RoomError as error:
                await self._send(connection, {"error": str(error), "status": error.status})
            except (ConnectionError, TimeoutError):
                raise
            except OSError as error:
                await self._send(
                    connection, {"error": explain(error, self._room.paths.state), "status": 1}
                )
            except Exception as error:
                log.exception("A request failed")
                text = f"The room hit a bug ({error!r}). See {self._room.paths.log}"
                text = installed.UPGRADED if installed.has_changed() else text
                await self._send(connection, {"error": text, "status": 1})

    async def _decode(self, line: bytes) -> operations.Operation:
        """Decode a request. Large ones take turns in a thread, so that the loop runs between."""
        if len(line) < _LARGE_REQUEST:
            return operations.decode(line)
        async with self._decoding:
            return await asyncio.to_thread(operations.decode, line)

    async def _admit(self, request: operations.Operation, caller: Caller) -> None:
        if request.for_operator and not caller.is_operator:
            who = caller.agent.name if caller.agent else f"A process from a pane ({caller.pid})"
            text = f"{who} tried `{request.name()}`, which only the operator may use. Refused."
            log.warning("%s", text)
            self._room.events.emit(Notice(text, "warning"))
            given = msgspec.structs.asdict(request)
            fields = {k: v for k, v in given.items() if k not in ("env", "token")}
            with contextlib.suppress(StoreError):  # It is refused all the same.
                await self._room.gate.refuse(who, request.name(), fields)
            raise RoomError(
                f"Only the operator may use `{request.name()}`, and this process was started "
                "from an agent's pane. Run it in a terminal outside the room."
            )

    async def _answer(
        self, connection: socket.socket, request: operations.Operation, caller: Caller
    ) -> None:
        call = Call(self._room, caller, lambda line: self._send(connection, line))
        work = asyncio.create_task(request.run(call))
        hang_up = asyncio.create_task(self._hang_up(connection))
        try:
            if request.waits:
                await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
                if not work.done():
                    return
            result = await work
            if isinstance(result, Spooled):
                await self._send_spooled(connection, result)
            else:
                await self._send(connection, result if request.bare else {"result": result})
        finally:
            work.cancel()
            hang_up.cancel()
            await asyncio.wait([work, hang_up])

    async def _hang_up(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while await self._loop.sock_recv(connection, 4096):
                pass

    async def _send(self, connection: socket.socket, line: object) -> None:
        await self._loop.sock_sendall(connection, msgspec.json.encode(line) + b"\n")

    async def _send_spooled(self, connection: socket.socket, result: Spooled) -> None:
        with result.file as file:
            await self._loop.sock_sendall(connection, b'{"result":')
            while piece := await asyncio.to_thread(file.read, 1 << 20):
                await self._loop.sock_sendall(connection, piece)
            await self._loop.sock_sendall(connection, b"}\n")

    async def _read_line(self, connection: socket.socket, fds: list[int]) -> bytes:
        data = bytearray()
        while not data.endswith(b"\n"):
            try:
                piece, received, _, _ = socket.recv_fds(connection, 1 << 16, 4)
            except BlockingIOError:
                await self._readable(connection)
                continue
            for fd in received:
                os.set_inheritable(fd, False)
            fds += received
            if not piece:
                raise ConnectionResetError
            data += piece
            if len(data) > MAX_REQUEST:
                raise UsageError("The request is over 32 MB. Put large content in a file.")
        return bytes(data)

    async def _readable(self, connection: socket.socket) -> None:
        ready = asyncio.Event()
        self._loop.add_reader(connection, ready.set)
        try:
            await ready.wait()
        finally:
            self._loop.remove_reader(connection)


def _close_all(fds: list[int]) -> None:
    for fd in fds:
        os.close(fd)
