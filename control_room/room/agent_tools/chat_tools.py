"""The MCP tools that answer a message, or act on the chat outside the room that it came from."""

from __future__ import annotations

import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from control_room.base.errors import RoomError, UsageError
from control_room.base.text import excerpt
from control_room.model import SYSTEM, Json, Message, Request
from control_room.model.meta import MessageMeta
from control_room.room.agent_tools.tools import Tool, User, receipt_for
from control_room.room.channels.chat import Chat

_LOOK_BACK = 50


class Reply(Tool):
    text: str = ""
    files: tuple[str, ...] = ()
    reply_to: str = ""
    """Our id for a message, or the chat's own id for one to quote."""
    in_reply_to: str = msgspec.field(default="", name="inReplyTo")
    chat_id: str = ""

    async def run(self, user: User) -> object:
        asked, quote = await self._asked(user)
        channel = asked.channel if asked else user.channel
        linked = channel in user.room.channel_index.runners
        if (quote or self.chat_id) and not linked:
            what = excerpt(quote or self.chat_id)
            raise RoomError(
                f"You have no message or chat {what!r}. Use an `id` that you were given."
            )
        files = [await _readable(user, file) for file in self.files]
        # A teammate's post is answered to the whole channel, and a person in their own chat.
        if channel and linked and (not asked or _chat(asked) is not None or files or quote):
            meta = (_chat(asked) if asked else None) or _named(self.chat_id)
            sent = await user.room.chats.open(channel, user.name, meta).reply(
                self.text, files, quote
            )
            outcome = msgspec.to_builtins(sent)
        else:
            outcome = await self._within_room(user, asked, channel, files)
        if asked:
            user.room.mailboxes.settle(user.name, [asked.id])
        return outcome

    async def _asked(self, user: User) -> tuple[Message | None, str | None]:
        """The message that this answers, and the chat's id of the one that it quotes."""
        room, id = user.room, self.in_reply_to or self.reply_to
        named = await room.store.message(id) if id else None
        if named and named.to == user.name and named.attempts:
            return named, None
        if self.in_reply_to:
            raise RoomError(f"You were given no message {excerpt(id)!r}. `pending` lists yours.")

        def fits(message: Message) -> bool:
            chat = _chat(message) or {}
            return message.sender != SYSTEM and self.chat_id in ("", chat.get("chat_id"))

        held = list(filter(fits, room.mailboxes.claimed(user.name)))
        held = [m for m in held if id and (_chat(m) or {}).get("message_id") == id] or held
        if len(held) > 1:
            ids = ", ".join(message.id for message in held)
            raise UsageError(f"Several messages await you: {ids}. Name one in `reply_to`.")
        return next(reversed(held or list(filter(fits, await _given(user)))), None), id or None

    async def _within_room(
        self, user: User, asked: Message | None, channel: str | None, files: list[str]
    ) -> Json:
        if channel is None and asked is None:
            raise RoomError("There is no message to answer. Use `send` to write first.")
        to = asked.sender if asked and not channel else f"#{channel}"
        thread = asked.thread if asked else None
        draft = user.draft(to, self.text or ("(files)" if files else ""), thread)
        if files:
            draft = replace(draft, meta=MessageMeta(files=files))
        if asked and asked.deadline and not channel:
            draft = replace(draft, reply_to=asked.id)
        return receipt_for(await user.room.relay.send(draft))


class _InChat(Tool, kw_only=True):
    channel: str = ""

    async def chat(self, user: User, chat_id: str = "") -> Chat:
        return user.room.chats.open(await self._channel(user), user.name, _named(chat_id))

    async def _channel(self, user: User) -> str:
        if channel := self.channel or user.channel:
            return channel
        for message in reversed(await _given(user)):
            if message.channel and _chat(message) is not None:
                return message.channel
        raise UsageError("You have had no message from a chat outside the room. Give `channel`.")


class React(_InChat):
    message_id: str
    emoji: str
    chat_id: str = ""

    async def run(self, user: User) -> object:
        chat = await self.chat(user, self.chat_id)
        await chat.react(self.message_id, self.emoji)
        return "Reacted."


class EditMessage(_InChat):
    called = "edit_message"
    message_id: str
    text: str
    chat_id: str = ""

    async def run(self, user: User) -> object:
        chat = await self.chat(user, self.chat_id)
        await chat.edit(self.message_id, self.text)
        return "Edited."


class DownloadAttachment(_InChat):
    called = "download_attachment"
    file_id: str

    async def run(self, user: User) -> object:
        chat = await self.chat(user)
        return str(await chat.download(self.file_id))


def _chat(message: Message) -> Json | None:
    """Its address at the backend, if it came from outside."""
    return dict(message.meta.inbound.meta) if message.meta.inbound else None


def _named(chat_id: str) -> Json | None:
    return {"chat_id": chat_id} if chat_id else None


async def _given(user: User) -> list[Message]:
    taken = ("delivering", "delivered", "answered")
    return await user.room.store.messages(_LOOK_BACK, to=user.name, statuses=taken)


async def _readable(user: User, file: str) -> str:
    """The tool needs no approval, so it must not be a way round the rules on reading."""
    room, agent = user.room, user.room.roster.find(user.name)
    cwd = str(agent.cwd if agent else room.paths.root)
    input = {"file_path": str(Path(cwd, file))}
    read = Request(id="", agent=user.name, tool="Read", input=input, created=time.time(), cwd=cwd)
    verdict = await room.gate.judge(read)
    if verdict and verdict.rule and verdict.decision != "allow":
        decision = await room.gate.ask(user.name, "Read", input, cwd)
        if decision.behavior != "allow":
            raise RoomError(f"{excerpt(file, 200)} cannot be attached. {decision.explanation()}")
        input = decision.input or input
    return str(Path(cwd, input.get("file_path", "")))
