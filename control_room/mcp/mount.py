"""Adds `/mcp/<channel>` to the room's HTTP port. Its first request loads the MCP SDK."""

from __future__ import annotations

import asyncio
import importlib

from control_room.base.paths import RoomPaths
from control_room.mcp.options import Options
from control_room.room.channels.index import ChannelIndex
from control_room.transports import HttpCall, Route


def route(index: ChannelIndex, paths: RoomPaths) -> Route:
    """Return the route that serves the MCP tools for a channel."""

    async def handle(call: HttpCall) -> object:
        channel = index.known(call.params["channel"])
        await asyncio.to_thread(importlib.import_module, "control_room.mcp.http")
        from control_room.mcp import http

        options = Options(str(paths.address), f"http-{channel}", channel, pull="yes")
        writes = call.grant is not None and "write" in call.grant.scopes
        return await http.answer(call.request, options, writes=writes)

    return Route("*", "/mcp/{channel}", handle, "read")
