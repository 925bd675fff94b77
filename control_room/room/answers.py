"""The MCP tools that answer a message, or act on the chat that it came from."""

from __future__ import annotations

import msgspec

from control_room.errors import RoomError
from control_room.model import SYSTEM, Message
from control_room.room.tools import Tool, User, receipt_for


class Reply(Tool):
    text: str = ""
    reply_to: str | None = None
    in_reply_to: str | None = msgspec.field(default=None, name="inReplyTo")

    async def run(self, user: User) -> object:
        asked = await user.room.store.message(self.reply_to or "")
        assert asked
        to = f"#{asked.channel}" if asked.channel else asked.sender
        post = await user.room.relay.send(user.draft(to, self.text, asked.thread))
        user.room.mailboxes.settle(user.name, [asked.id])
        return receipt_for(post)
