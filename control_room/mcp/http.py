"""Serves the tools over streamable HTTP, for a pull-queue client of one channel.

It keeps no session and sends nothing unasked, so a client that goes away loses nothing.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import MutableMapping
from typing import Any

from aiohttp import web
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from control_room.base.errors import RoomError
from control_room.mcp import catalog, server
from control_room.mcp.options import Options
from control_room.mcp.room_client import RoomClient

_Asgi = MutableMapping[str, Any]


class _ReadOnly(RoomClient):
    async def call(self, op: str, **fields: object) -> Any:
        raise RoomError("This token may only list the tools. Create one with `write` as well.")


async def answer(request: web.BaseRequest, options: Options, *, writes: bool) -> web.StreamResponse:
    """Answer one MCP request, whose token, Host and Origin have been checked."""
    room, carried = (RoomClient if writes else _ReadOnly)(options), list[str]()
    tools = server.build(room, lambda _, ids: carried.extend(ids), catalog.instructions(options))
    manager = StreamableHTTPSessionManager(tools, json_response=True, stateless=True)
    exchange = _Exchange(await request.read())
    async with manager.run():
        await manager.handle_request(_scope(request), exchange.receive, exchange.send)
    response = exchange.response
    with contextlib.suppress(ConnectionError, RoomError):  # Without a receipt they come again.
        await response.prepare(request)
        await response.write_eof()
        if carried:
            await asyncio.shield(room.call("receipt", ids=carried))
    return response


class _Exchange:
    """One request and its answer, as the SDK's ASGI application sees them."""

    def __init__(self, body: bytes) -> None:
        self.response = web.Response()
        self._written = b""
        self._incoming: asyncio.Queue[_Asgi] = asyncio.Queue()
        self._incoming.put_nowait({"type": "http.request", "body": body})

    async def receive(self) -> _Asgi:
        return await self._incoming.get()

    async def send(self, piece: _Asgi) -> None:
        if piece["type"] == "http.response.start":
            self.response.set_status(piece["status"])
            for name, value in piece["headers"]:
                self.response.headers[name.decode()] = value.decode()
        else:
            self.response.body = self._written = self._written + piece.get("body", b"")


def _scope(request: web.BaseRequest) -> _Asgi:
    return {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": b"",
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
    }
