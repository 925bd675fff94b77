"""The route `/mcp/<channel>` on the room's HTTP port. The SDK is loaded by its first request."""

from __future__ import annotations

import asyncio
import importlib
from typing import TYPE_CHECKING

from control_room.mcp.options import Options
from control_room.transports import HttpCall, Route

if TYPE_CHECKING:
    from control_room.compose import Room


def route(room: Room) -> Route:
    async def handle(call: HttpCall) -> object:
        channel = room.channel_index.known(call.params["channel"])
        await asyncio.to_thread(importlib.import_module, "control_room.mcp.http")
        from control_room.mcp import http

        options = Options(str(room.paths.address), f"http-{channel}", channel, pull="yes")
        writes = call.grant is not None and "write" in call.grant.scopes
        return await http.answer(call.request, options, writes=writes)

    return Route("*", "/mcp/{channel}", handle, "read")
