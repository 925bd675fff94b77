"""Speaks Claude Code's channel protocol: pushes messages, and brings its prompts to the queue."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage
from pydantic import BaseModel

from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.mcp.room_client import RoomClient
from control_room.mcp.server import Context

_CHANNEL = "notifications/claude/channel"
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0


class _Prompt(BaseModel):
    request_id: str
    tool_name: str
    description: str = ""
    input_preview: str = ""


class Bridge:
    def __init__(self, room: RoomClient, send: Callable[[SessionMessage], Awaitable[None]]) -> None:
        self._room = room
        self._send = send
        self._tasks = Tasks()
        self._joined = asyncio.Event()

    def attach(self, server: Server[Any]) -> None:
        async def ready(_: Context, __: object) -> None:
            self._tasks.start(self._follow())

        async def prompted(_: Context, prompt: _Prompt) -> None:
            self._tasks.start(self._ask(prompt))

        server.add_notification_handler(
            "notifications/initialized", types.NotificationParams, ready
        )
        server.add_notification_handler(f"{_CHANNEL}/permission_request", _Prompt, prompted)

    async def close(self) -> None:
        await self._tasks.close()

    async def _follow(self) -> None:
        """Pass the room's messages on. While the room is down, try again until it is up."""
        said, pause = "", _FIRST_PAUSE
        while True:
            try:
                async for line in self._room.stream("join"):
                    self._joined.set()
                    pause = _FIRST_PAUSE
                    if "content" in line:
                        await self._notify(_CHANNEL, line)
            except RoomError as error:
                if said != str(error):
                    print(said := str(error), file=sys.stderr)
            self._joined.clear()
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_PAUSE)

    async def _ask(self, prompt: _Prompt) -> None:
        """Send Claude Code the decision on its prompt. With none, its own dialog stays open."""
        await self._joined.wait()
        try:
            behavior = await self._room.call("prompt", **prompt.model_dump(exclude={"request_id"}))
        except RoomError as error:
            print(error, file=sys.stderr)
            return
        if behavior in ("allow", "deny"):
            verdict = {"request_id": prompt.request_id, "behavior": behavior}
            await self._notify(f"{_CHANNEL}/permission", verdict)

    async def _notify(self, method: str, params: dict[str, Any]) -> None:
        notification = types.JSONRPCNotification(jsonrpc="2.0", method=method, params=params)
        await self._send(SessionMessage(notification))
