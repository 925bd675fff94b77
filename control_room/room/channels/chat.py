"""Replies, reacts, edits and downloads in a chat outside the room. A failure raises RoomError."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt
from control_room.model import WAITING, Message
from control_room.model.events import Event, Events, MessageChanged
from control_room.model.meta import MessageMeta, OutboundMeta
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.runner import TransportRunner
from control_room.store.store import Store
from control_room.transports import DownloadArgs, EditArgs, ReactArgs, Refused, Sent

_REPLY_WAIT = 10.0


class Chats:
    """Opens the chats that the room's channels reach."""

    def __init__(
        self, index: ChannelIndex, relay: Relay, store: Store, events: Events, paths: RoomPaths
    ) -> None:
        self._index = index
        self._make = partial(Chat, relay=relay, store=store, events=events, paths=paths)

    def open(self, channel: str, sender: str, meta: Mapping[str, str] | None = None) -> Chat:
        """Return the chat that `meta` names, or else the one that `sender` last heard from."""
        return self._make(self._index.runner(channel), sender, meta or {})


class Chat:
    """One chat outside the room, as one sender writes to it."""

    def __init__(
        self,
        runner: TransportRunner,
        sender: str,
        meta: Mapping[str, str],
        *,
        relay: Relay,
        store: Store,
        events: Events,
        paths: RoomPaths,
    ) -> None:
        self._relay = relay
        self._store = store
        self._events = events
        self._paths = paths
        self._runner = runner
        self._channel = runner.channel
        self._sender = sender
        self._address = _complete_address(meta, relay.origins.address(self._channel, sender))

    async def reply(
        self, text: str, files: Sequence[str] = (), reply_to: str | None = None
    ) -> Sent:
        """Store a reply that only the transport gets, and see it off if that can be done now."""
        self._runner.check()
        paths = await asyncio.to_thread(_project_files, self._paths.root, files)
        outbound = replace(self._address, files=paths, quote=reply_to)
        if paths and not text.strip():
            text = f"(files: {', '.join(Path(p).name for p in paths)})"
            outbound = replace(outbound, textless=True)
        draft = Draft(self._sender, f"#{self._channel}", text, meta=MessageMeta(outbound=outbound))
        (message,) = await self._relay.send(draft)
        message = await self._wait_for_outcome(message)
        if message.status in ("failed", "dropped"):
            raise Refused(message.reason or message.status)
        if message.status in WAITING:
            return Sent((), f"Message {message.id} waits: {message.reason or 'it is on its way'}.")
        return Sent(tuple(message.meta.sent or ()), left_out=message.meta.left_out)

    async def react(self, message_id: str, emoji: str) -> None:
        meta = self._address.meta or {}
        args = ReactArgs(channel=self._channel, message_id=message_id, emoji=emoji, meta=meta)
        await self._runner.now(lambda transport: transport.react(args))

    async def edit(self, message_id: str, text: str) -> None:
        channel, meta = self._channel, self._address.meta or {}
        if route := self._relay.holds.review(self._sender, f"#{channel}", channel):
            raise Refused(f"An edit would get past the review of {route}. Send a new message.")
        args = EditArgs(channel=channel, message_id=message_id, text=text, meta=meta)
        await self._runner.now(lambda transport: transport.edit(args))

    async def download(self, file_id: str) -> Path:
        args = DownloadArgs(channel=self._channel, file_id=file_id)
        return await self._runner.now(lambda transport: transport.download(args))

    async def _wait_for_outcome(self, message: Message) -> Message:
        """Return the message once it has left, failed, or got a reason to wait."""
        open_messages, stopped = self._relay.open_messages, asyncio.Event()

        def watch(event: Event) -> None:
            nonlocal message
            if isinstance(event, MessageChanged) and event.message.id == message.id:
                message = event.message
                if message.status not in WAITING or message.reason:
                    stopped.set()

        if (current := open_messages.get(message.id)) is None:
            return await self._store.message(message.id) or message
        unsubscribe = self._events.subscribe(watch)
        try:
            watch(MessageChanged(current))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(stopped.wait(), _REPLY_WAIT)
        finally:
            unsubscribe()
        return message


def _complete_address(given: Mapping[str, str], known: OutboundMeta) -> OutboundMeta:
    """Return the known address plus what the caller gives, unless that names another chat."""
    details = known.meta or {}
    if any(details.get(key, value) != value for key, value in given.items()):
        return OutboundMeta(meta=dict(given))
    return replace(known, meta=details | dict(given))


def _project_files(root: Path, files: Sequence[str]) -> list[str]:
    """Return the files' real paths, and refuse any that is outside the project.

    Otherwise the right to reply would be the right to read any file of the user's.
    """
    found = [(root / file.replace("\0", "")).resolve() for file in files]
    for path in found:
        if not (path.is_relative_to(root) and path.is_file()):
            raise Refused(f"{excerpt(str(path), 200)} is no file in {root}. Copy it there.")
    return [str(path) for path in found]
