"""Serves the routes that write to channels, read their history, and add or remove them."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime
from typing import Any, Literal

from aiohttp import web
from msgspec import Struct, to_builtins

from control_room.config.names import channel_name
from control_room.config.relay import ChannelSettings
from control_room.model import Json, Message
from control_room.relay.directory import Directory
from control_room.room.channels.chat import Chat, Chats
from control_room.room.channels.inbound import Inbound
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.manager import ChannelManager
from control_room.store.store import Store
from control_room.transports import HttpCall, InboundMessage, Refused, Route, registry

HISTORY = 200
_OK = {"ok": True}


class _Send(Struct):
    text: str
    to: str | None = None
    thread: str | None = None
    key: str | None = None
    reply_to: str | None = None
    correlation_id: str | None = None
    delegation_depth: str | int | None = None


class _Addressed(Struct, kw_only=True):
    channel: str
    meta: dict[str, str] = {}
    chat_id: str | int | None = None

    @property
    def address(self) -> dict[str, str]:
        return self.meta if self.chat_id is None else {"chat_id": str(self.chat_id)} | self.meta


class _Reply(_Addressed):
    text: str = ""
    files: tuple[str, ...] = ()
    reply_to: str | None = None


class _React(_Addressed):
    message_id: str
    emoji: str


class _Edit(_Addressed):
    message_id: str
    text: str


class _Download(_Addressed):
    file_id: str


class _NewChannel(Struct):
    name: str
    transport: str
    config: dict[str, Any] = {}
    approvals: Literal["all", "members", "none"] = "none"


class ChannelRoutes:
    """Lets a program with a token use the room's channels."""

    def __init__(
        self,
        index: ChannelIndex,
        directory: Directory,
        store: Store,
        inbound: Inbound,
        chats: Chats,
        manager: ChannelManager,
    ) -> None:
        self._index = index
        self._directory = directory
        self._store = store
        self._inbound = inbound
        self._chats = chats
        self._manager = manager

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/api/channels/{channel}/send", self._send, "send"),
            Route("GET", "/api/channels/{channel}/messages", self._history, "read"),
            Route("POST", "/api/reply", self._reply, "write"),
            Route("POST", "/api/react", self._react, "write"),
            Route("POST", "/api/edit", self._edit, "write"),
            Route("POST", "/api/download", self._download, "write"),
            Route("GET", "/api/channels", self._list, "admin"),
            Route("POST", "/api/channels", self._add, "admin"),
            Route("DELETE", "/api/channels/{channel}", self._remove, "admin"),
        ]

    # Messages

    async def _send(self, call: HttpCall) -> object:
        body = await call.body(_Send)
        channel = self._index.known(call.params["channel"])
        if not body.text.strip():
            raise Refused("`text` is empty. Give it some.")
        runner = self._index.runners.get(channel)
        asked = {
            key: str(value)
            for key in ("reply_to", "correlation_id", "delegation_depth")
            if (value := getattr(body, key)) is not None
        }
        own = {"source": runner.kind if runner else "http", "ts": datetime.now(UTC).isoformat()}
        message = InboundMessage(
            content=body.text,
            sender=call.caller,
            meta=asked | own,
            to=body.to,
            thread=body.thread,
        )
        key = body.key and f"{call.caller}:{body.key}"
        id = await self._inbound.from_program(channel, message, key)
        return _OK | ({"id": id} if id else {"duplicate": True})

    async def _history(self, call: HttpCall) -> object:
        """List one entry for each post. A post that left the room shows its outbound record."""
        channel = self._index.known(call.params["channel"])
        records_per_post = len(self._directory.channels[channel]) + 1
        posts: dict[str, Message] = {}
        for message in await self._store.messages(HISTORY * records_per_post, channel=channel):
            if message.post not in posts or message.meta.outbound:
                posts[message.post] = message
        shown = [m for m in posts.values() if m.meta.inbound or _was_released(m)]
        return {"messages": [_entry(message) for message in shown[-HISTORY:]]}

    async def _reply(self, call: HttpCall) -> object:
        body = await call.body(_Reply)
        sent = await self._chat(call, body).reply(body.text, body.files, body.reply_to)
        return web.json_response(to_builtins(sent), status=202) if sent.waiting else sent

    async def _react(self, call: HttpCall) -> object:
        body = await call.body(_React)
        await self._chat(call, body).react(body.message_id, body.emoji)
        return _OK

    async def _edit(self, call: HttpCall) -> object:
        body = await call.body(_Edit)
        await self._chat(call, body).edit(body.message_id, body.text)
        return _OK

    async def _download(self, call: HttpCall) -> object:
        body = await call.body(_Download)
        return {"path": str(await self._chat(call, body).download(body.file_id))}

    def _chat(self, call: HttpCall, body: _Addressed) -> Chat:
        return self._chats.open(body.channel, f"{call.caller}@http", body.address)

    # The channels themselves

    async def _list(self, call: HttpCall) -> object:
        """List the channels without their options, which may hold secrets."""
        listed = []
        for name, members in self._directory.channels.items():
            runner = self._index.runners.get(name)
            status = to_builtins(runner.status) if runner else {"transport": None}
            listed.append({"name": name, "members": members} | status)
        return {"channels": listed}

    async def _add(self, call: HttpCall) -> object:
        body = await call.body(_NewChannel)
        try:
            name = channel_name(body.name)
        except ValueError as error:
            raise Refused(str(error)) from None
        await asyncio.to_thread(registry.create, body.transport, body.config)
        settings = ChannelSettings(
            transport=body.transport, approvals=body.approvals, options=body.config
        )
        await asyncio.shield(self._manager.add(name, settings))
        return _OK | to_builtins(self._index.runners[name].status)

    async def _remove(self, call: HttpCall) -> object:
        name = self._index.known(call.params["channel"])
        await asyncio.shield(self._manager.remove(name))
        return _OK


def _was_released(message: Message) -> bool:
    callback = message.meta.outbound and message.meta.outbound.callback
    return not callback and message.status not in ("held", "dropped")


def _entry(message: Message) -> Json:
    entry = {
        "id": message.id,
        "text": message.body,
        "direction": "inbound" if message.meta.inbound else "outbound",
        "sender": message.sender,
        "ts": datetime.fromtimestamp(message.created, UTC).isoformat(),
        "status": message.status,
    }
    answers = message.meta.outbound and message.meta.outbound.answers
    return entry | {"inReplyTo": answers} if answers else entry
