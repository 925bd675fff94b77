"""Serves the room's private socket. A connection carries one request, as a line of JSON.

The answer is one line too: `{"result": ...}`, or `{"error": "...", "status": N}`. A few operations
take the connection over instead. Claude Code's plugin can reach a socket only by HTTP, so the line
may also come as the body of a POST. Its caller is identified in the same way.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import msgspec

from control_room.actions.action import Action
from control_room.actions.table import ROWS
from control_room.agents.roster import Roster
from control_room.base import installed
from control_room.base.background import Tasks, Warn
from control_room.base.errors import RoomError, UsageError, explain
from control_room.base.paths import RoomPaths
from control_room.room.operator.dispatcher import Dispatcher
from control_room.room.team.runtime_files import use_ssh_agent
from control_room.server.callers import identify
from control_room.server.control.operations import Call, Operation, decode, find_operations
from control_room.server.control.spooling import Spooled

log = logging.getLogger(__name__)

MAX_REQUEST = 32 << 20
_LARGE_REQUEST = 1 << 18
_REQUEST_WAIT = 30
_HTTP_ANSWER = b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"
AttachScreen = Callable[[socket.socket, list[int], dict[str, str]], Awaitable[None]]


class Attach(msgspec.Struct):
    """The request to hand a terminal over to the room's screen."""

    env: dict[str, str]


class Link(msgspec.Struct):
    """The request of another room to use this connection as its link to this one."""


class ControlServer:
    """Answers every action of the table, and the operations that the `services` mark."""

    def __init__(
        self,
        paths: RoomPaths,
        roster: Roster,
        dispatcher: Dispatcher,
        services: Iterable[object],
        attach: AttachScreen,
        link: Callable[[socket.socket], Awaitable[None]],
        warn: Warn,
    ) -> None:
        self._paths = paths
        self._path = paths.runtime("sock")
        self._roster = roster
        self._dispatcher = dispatcher
        self._attach = attach
        self._link = link
        self._warn = warn
        self._operations = {
            row.name: Operation(row.action, self._do, waits=row.ends_with_caller) for row in ROWS
        }
        for service in services:
            self._operations |= find_operations(service)
        self._requests = {name: known.request for name, known in self._operations.items()}
        self._requests |= {"attach": Attach, "link": Link}
        self._loop = asyncio.get_running_loop()
        self._tasks = Tasks()
        self._decoding = asyncio.Lock()
        self._listener = socket.socket(socket.AF_UNIX)

    def listen(self) -> None:
        """Bind the socket. Connections wait until `serve` starts to answer them."""
        self._path.unlink(missing_ok=True)
        self._listener.bind(str(self._path))
        self._path.chmod(0o600)
        self._listener.listen(socket.SOMAXCONN)
        self._listener.setblocking(False)

    def serve(self) -> None:
        self._tasks.supervise("The control socket", self._accept, self._warn)

    async def close(self) -> None:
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
                self._tasks.start(self._serve_connection(connection))

    async def _serve_connection(self, connection: socket.socket) -> None:
        fds: list[int] = []
        with contextlib.ExitStack() as cleanup, contextlib.suppress(ConnectionError, TimeoutError):
            cleanup.callback(connection.close)
            cleanup.callback(_close_all, fds)
            try:
                async with asyncio.timeout(_REQUEST_WAIT):
                    name, request = await self._decode(await self._read_request(connection, fds))
                call = Call(
                    identify(connection, self._roster), lambda line: self._send(connection, line)
                )
                if isinstance(request, Attach):
                    await self._dispatcher.authority.require_operator(call.actor, name, request)
                    use_ssh_agent(self._paths, request.env.get("SSH_AUTH_SOCK"))
                    cleanup.pop_all()
                    await self._attach(connection, fds, request.env)
                elif isinstance(request, Link):
                    await self._dispatcher.authority.require_operator(call.actor, name, request)
                    await self._link(connection.dup())
                else:
                    await self._answer(connection, self._operations[name], request, call)
            except RoomError as error:
                await self._send(connection, {"error": str(error), "status": error.status})
            except (ConnectionError, TimeoutError):
                raise
            except OSError as error:
                await self._send(
                    connection, {"error": explain(error, self._paths.state), "status": 1}
                )
            except Exception as error:
                log.exception("A request failed")
                text = f"The room hit a bug ({error!r}). See {self._paths.log}"
                text = installed.UPGRADED if installed.has_changed() else text
                await self._send(connection, {"error": text, "status": 1})

    async def _decode(self, line: bytes) -> tuple[str, msgspec.Struct]:
        """Decode a request. Large ones take turns in a thread, so that the loop runs between."""
        if len(line) < _LARGE_REQUEST:
            return decode(line, self._requests)
        async with self._decoding:
            return await asyncio.to_thread(decode, line, self._requests)

    async def _do(self, action: Action[Any], call: Call) -> object:
        return await self._dispatcher.do(action, call.actor)

    async def _answer(
        self, connection: socket.socket, operation: Operation, request: msgspec.Struct, call: Call
    ) -> None:
        work = asyncio.ensure_future(operation.run(request, call))
        hang_up = asyncio.create_task(self._wait_for_hang_up(connection))
        try:
            if operation.waits:
                await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
                if not work.done():
                    return
            result = await work
            if isinstance(result, Spooled):
                await self._send_spooled(connection, result)
            else:
                await self._send(connection, result if operation.bare else {"result": result})
        finally:
            work.cancel()
            hang_up.cancel()
            await asyncio.wait([work, hang_up])

    async def _wait_for_hang_up(self, connection: socket.socket) -> None:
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

    async def _read_request(self, connection: socket.socket, fds: list[int]) -> bytes:
        """Return the request's line. If it comes by HTTP, also send the head of the answer."""
        data = await self._read_line(connection, fds)
        if not data.startswith(b"POST "):
            return data
        while data.endswith(b"\r\n"):  # The head may arrive before the body.
            data += await self._read_line(connection, fds)
            _refuse_if_too_large(data)
        await self._loop.sock_sendall(connection, _HTTP_ANSWER)
        return data.partition(b"\r\n\r\n")[2]

    async def _read_line(self, connection: socket.socket, fds: list[int]) -> bytes:
        data = bytearray()
        while not data.endswith(b"\n"):
            try:
                piece, received, _, _ = socket.recv_fds(connection, 1 << 16, 4)
            except BlockingIOError:
                await self._wait_until_readable(connection)
                continue
            for fd in received:
                os.set_inheritable(fd, False)
            fds += received
            if not piece:
                raise ConnectionResetError
            data += piece
            _refuse_if_too_large(data)
        return bytes(data)

    async def _wait_until_readable(self, connection: socket.socket) -> None:
        ready = asyncio.Event()
        self._loop.add_reader(connection, ready.set)
        try:
            await ready.wait()
        finally:
            self._loop.remove_reader(connection)


def _refuse_if_too_large(request: bytes | bytearray) -> None:
    if len(request) > MAX_REQUEST:
        raise UsageError("The request is over 32 MB. Put large content in a file.")


def _close_all(fds: list[int]) -> None:
    for fd in fds:
        os.close(fd)
