"""Serves one client on standard input and output, from where the lobby left off."""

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
from control_room.mcp.link import Link
from control_room.mcp.lobby import REPLAYED
from control_room.mcp.options import Options


class _Input(anyio.AsyncFile[str]):
    """The lobby's lines, then the rest, through the buffer that the lobby has read into."""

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

    def __init__(self, link: Link) -> None:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        super().__init__(sys.stdout)
        self._link = link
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
                await asyncio.shield(self._link.call("receipt", ids=ids))
        return written


def serve(options: Options, backlog: list[bytes]) -> None:
    asyncio.run(_serve(Link(options), backlog))


async def _serve(link: Link, backlog: list[bytes]) -> None:
    output = _Output(link)
    tools = server.build(link, output.carrying, catalog.instructions(link.options))
    async with stdio_server(_Input(backlog), output) as (incoming, outgoing):
        bridge = Bridge(link, outgoing.send)
        if link.options.bridges:
            bridge.attach(tools)
        try:
            await tools.run(incoming, outgoing, tools.create_initialization_options())
        finally:
            await bridge.close()
