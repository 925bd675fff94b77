"""The MCP tools that answer a message, or act on the chat that it came from."""

from __future__ import annotations

from control_room.room.tools import Tool, User


class Reply(Tool):
    text: str = ""
    reply_to: str | None = None

    async def run(self, user: User) -> object:
        return 1
