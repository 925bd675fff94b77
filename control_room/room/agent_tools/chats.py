"""Carries out the MCP tools that answer a message, or act on the outside chat it came from."""

from __future__ import annotations

import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from control_room.agents.roster import Roster
from control_room.base.errors import RoomError, UsageError
from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt
from control_room.model import SYSTEM, Json, Message, Request
from control_room.model.meta import MessageMeta
from control_room.permissions.gate import Gate
from control_room.relay.relay import Relay
from control_room.room.agent_tools.toolbox import Arguments, User, receipt_for, tool
from control_room.room.channels.chat import Chat, Chats
from control_room.room.channels.index import ChannelIndex
from control_room.room.clients.mailboxes import Mailboxes
from control_room.store.store import Store

_LOOK_BACK = 50


class Reply(Arguments):
    text: str = ""
    files: tuple[str, ...] = ()
    reply_to: str = ""
    """Our id for a message, or the chat's own id for one to quote."""
    in_reply_to: str = msgspec.field(default="", name="inReplyTo")
    chat_id: str = ""


class _InChat(Arguments, kw_only=True):
    channel: str = ""


class React(_InChat):
    message_id: str
    emoji: str
    chat_id: str = ""


class EditMessage(_InChat):
    message_id: str
    text: str
    chat_id: str = ""


class DownloadAttachment(_InChat):
    file_id: str


class AttachmentCheck:
    """Applies the rules on reading to attached files, since `reply` itself needs no approval."""

    def __init__(self, gate: Gate, roster: Roster, paths: RoomPaths) -> None:
        self._gate = gate
        self._roster = roster
        self._paths = paths

    async def check(self, user: User, file: str) -> str:
        """Return the path to attach. Raise RoomError if the caller may not read the file."""
        agent = self._roster.find(user.name)
        cwd = str(agent.cwd if agent else self._paths.root)
        input = {"file_path": str(Path(cwd, file))}
        read = Request(
            id="", agent=user.name, tool="Read", input=input, created=time.time(), cwd=cwd
        )
        verdict = await self._gate.judge(read)
        if verdict and verdict.rule and verdict.decision != "allow":
            decision = await self._gate.ask(user.name, "Read", input, cwd)
            if decision.behavior != "allow":
                raise RoomError(
                    f"{excerpt(file, 200)} cannot be attached. {decision.explanation()}"
                )
            input = decision.input or input
        return str(Path(cwd, input.get("file_path", "")))


class ChatTools:
    """Replies in the room or through a channel's transport, and acts on a chat's messages."""

    def __init__(
        self,
        relay: Relay,
        store: Store,
        mailboxes: Mailboxes,
        index: ChannelIndex,
        chats: Chats,
        attachments: AttachmentCheck,
    ) -> None:
        self._relay = relay
        self._store = store
        self._mailboxes = mailboxes
        self._index = index
        self._chats = chats
        self._attachments = attachments

    @tool("react", React)
    async def react(self, args: React, user: User) -> object:
        chat = await self._open_chat(args, user, args.chat_id)
        await chat.react(args.message_id, args.emoji)
        return "Reacted."

    @tool("edit_message", EditMessage)
    async def edit_message(self, args: EditMessage, user: User) -> object:
        chat = await self._open_chat(args, user, args.chat_id)
        await chat.edit(args.message_id, args.text)
        return "Edited."

    @tool("download_attachment", DownloadAttachment)
    async def download_attachment(self, args: DownloadAttachment, user: User) -> object:
        chat = await self._open_chat(args, user)
        return str(await chat.download(args.file_id))

    @tool("reply", Reply)
    async def reply(self, args: Reply, user: User) -> object:
        original, quote = await self._find_original(args, user)
        channel = original.channel if original else user.channel
        has_transport = channel in self._index.runners
        if (quote or args.chat_id) and not has_transport:
            what = excerpt(quote or args.chat_id)
            raise RoomError(
                f"You have no message or chat {what!r}. Use an `id` that you were given."
            )
        files = [await self._attachments.check(user, file) for file in args.files]
        # A teammate's post is answered to the whole channel, and a person in their own chat.
        if (
            channel
            and has_transport
            and (not original or _address(original) is not None or files or quote)
        ):
            meta = (_address(original) if original else None) or _address_of(args.chat_id)
            sent = await self._chats.open(channel, user.name, meta).reply(args.text, files, quote)
            outcome = msgspec.to_builtins(sent)
        else:
            outcome = await self._reply_in_room(args, user, original, channel, files)
        if original:
            self._mailboxes.settle(user.name, [original.id])
        return outcome

    async def _find_original(self, args: Reply, user: User) -> tuple[Message | None, str | None]:
        """Return the message that a reply answers, and the chat's id of the one that it quotes."""
        id = args.in_reply_to or args.reply_to
        named = await self._store.message(id) if id else None
        if named and named.to == user.name and named.attempts:
            return named, None
        if args.in_reply_to:
            raise RoomError(f"You were given no message {excerpt(id)!r}. `pending` lists yours.")

        def fits(message: Message) -> bool:
            chat = _address(message) or {}
            return message.sender != SYSTEM and args.chat_id in ("", chat.get("chat_id"))

        claimed = list(filter(fits, self._mailboxes.claimed(user.name)))
        claimed = [
            m for m in claimed if id and (_address(m) or {}).get("message_id") == id
        ] or claimed
        if len(claimed) > 1:
            ids = ", ".join(message.id for message in claimed)
            raise UsageError(f"Several messages await you: {ids}. Name one in `reply_to`.")
        candidates = claimed or list(filter(fits, await self._received(user)))
        latest = candidates[-1] if candidates else None
        return latest, id or None

    async def _reply_in_room(
        self,
        args: Reply,
        user: User,
        original: Message | None,
        channel: str | None,
        files: list[str],
    ) -> Json:
        if channel is None and original is None:
            raise RoomError("There is no message to answer. Use `send` to write first.")
        to = original.sender if original and not channel else f"#{channel}"
        thread = original.thread if original else None
        draft = user.draft(to, args.text or ("(files)" if files else ""), thread)
        if files:
            draft = replace(draft, meta=MessageMeta(files=files))
        if original and original.deadline and not channel:
            draft = replace(draft, reply_to=original.id)
        return receipt_for(await self._relay.send(draft))

    async def _open_chat(self, args: _InChat, user: User, chat_id: str = "") -> Chat:
        channel = args.channel or user.channel or await self._latest_channel(user)
        return self._chats.open(channel, user.name, _address_of(chat_id))

    async def _latest_channel(self, user: User) -> str:
        for message in reversed(await self._received(user)):
            if message.channel and _address(message) is not None:
                return message.channel
        raise UsageError("You have had no message from a chat outside the room. Give `channel`.")

    async def _received(self, user: User) -> list[Message]:
        taken = ("delivering", "delivered", "answered")
        return await self._store.messages(_LOOK_BACK, to=user.name, statuses=taken)


def _address(message: Message) -> Json | None:
    """Return a message's address at the backend, or None if it did not come from outside."""
    return dict(message.meta.inbound.meta) if message.meta.inbound else None


def _address_of(chat_id: str) -> Json | None:
    return {"chat_id": chat_id} if chat_id else None
