"""Builds the SDK's server, which passes each call of a tool on to the room."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from control_room import __version__
from control_room.agents import mcp_server
from control_room.base.errors import RoomError
from control_room.mcp import catalog
from control_room.mcp.room_client import RoomClient

Context = ServerRequestContext[Any]
Carrying = Callable[[Context, list[str]], None]
"""Told which messages an answer holds. They count as read once that answer is written out."""


def build(room: RoomClient, carrying: Carrying, text: str | None) -> Server[Any]:
    async def list_tools(_: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": catalog.TOOLS})

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            done = await room.call("tool", tool=call.name, arguments=call.arguments or {})
        except RoomError as error:
            return _result(str(error), failed=True)
        if done["carries"]:
            carrying(context, done["carries"])
        value = done["value"]
        return _result(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return Server(
        mcp_server.NAME,
        version=__version__,
        instructions=text,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
