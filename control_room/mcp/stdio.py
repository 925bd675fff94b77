"""Serves one client on standard input and output, after the handshake."""

from __future__ import annotations

import asyncio
import contextlib
import json
import sys

import anyio
from mcp.server.stdio import stdio_server

from control_room.base.errors import RoomError
from control_room.mcp import catalog, server
from control_room.mcp.bridge import Bridge
from control_room.mcp.handshake import REPLAYED
from control_room.mcp.options import Options
from control_room.mcp.room_client import RoomClient


class _Input(anyio.AsyncFile[str]):
    """Yields the handshake's lines, then the rest, through the buffer that was read into."""

    def __init__(self, backlog: list[bytes]) -> None:
        super().__init__(sys.stdin)
        self._backlog = backlog

    async def readline(self) -> str:
        if self._backlog:
            line = self._backlog.pop(0)
        else:
            line = await asyncio.to_thread(sys.stdin.buffer.readline)
        return line.decode(errors="replace")


class _Output(anyio.AsyncFile[str]):
    """Gives the room its receipt only when an answer has left, so a crash loses no message."""

    def __init__(self, room: RoomClient) -> None:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        super().__init__(sys.stdout)
        self._room = room
        self._carried: dict[object, list[str]] = {}

    def carrying(self, context: server.Context, ids: list[str]) -> None:
        self._carried[context.request_id] = ids

    async def write(self, line: str) -> int:
        message = json.loads(line)
        if message.get("id") == REPLAYED:
            return 0
        written = await super().write(line)
        await self.flush()
        if (ids := self._carried.pop(message.get("id"), None)) and "result" in message:
            with contextlib.suppress(RoomError):  # Then they are delivered once more.
                await asyncio.shield(self._room.call("receipt", ids=ids))
        return written


def serve(options: Options, backlog: list[bytes]) -> None:
    asyncio.run(_serve(RoomClient(options), backlog))


async def _serve(room: RoomClient, backlog: list[bytes]) -> None:
    output = _Output(room)
    tools = server.build(room, output.carrying, catalog.instructions(room.options))
    async with stdio_server(_Input(backlog), output) as (incoming, outgoing):
        bridge = Bridge(room, outgoing.send)
        if room.options.bridges:
            bridge.attach(tools)
        try:
            await tools.run(incoming, outgoing, tools.create_initialization_options())
        finally:
            await bridge.close()
