"""What can be done in a chat outside the room. Each action raises a RoomError if it cannot."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from control_room.base.text import excerpt
from control_room.model import WAITING, Json, Message
from control_room.model.events import Event, MessageChanged
from control_room.relay.draft import Draft
from control_room.transports import DownloadArgs, EditArgs, ReactArgs, Refused, Sent

if TYPE_CHECKING:
    from control_room.compose import Room

_REPLY_WAIT = 10.0


class Chat:
    def __init__(
        self, room: Room, channel: str, sender: str, meta: Mapping[str, str] | None = None
    ) -> None:
        """The chat that `meta` names, or else the one that `sender` last heard from."""
        self._room = room
        self._link = room.transports.link(channel)
        self._channel = self._link.channel
        self._sender = sender
        self._address = _completed(meta or {}, room.relay.origins.address(self._channel, sender))

    async def reply(
        self, text: str, files: Sequence[str] = (), reply_to: str | None = None
    ) -> Sent:
        """Store a reply that only the transport gets, and see it off if that can be done now."""
        self._link.check()
        paths = await asyncio.to_thread(_inside, self._room.paths.root, files)
        leaves = self._address | {"files": paths, "quote": reply_to}
        if paths and not text.strip():
            text, leaves["textless"] = f"(files: {', '.join(Path(p).name for p in paths)})", True
        draft = Draft(self._sender, f"#{self._channel}", text, meta={"outbound": leaves})
        (message,) = await self._room.relay.send(draft)
        message = await self._seen_off(message)
        if message.status in ("failed", "dropped"):
            raise Refused(message.reason or message.status)
        if message.status in WAITING:
            return Sent((), f"Message {message.id} waits: {message.reason or 'it is on its way'}.")
        return Sent(tuple(message.meta["sent"]), left_out=message.meta.get("left_out"))

    async def react(self, message_id: str, emoji: str) -> None:
        meta = self._address["meta"]
        args = ReactArgs(channel=self._channel, message_id=message_id, emoji=emoji, meta=meta)
        await self._link.now(lambda transport: transport.react(args))

    async def edit(self, message_id: str, text: str) -> None:
        channel, meta = self._channel, self._address["meta"]
        if route := self._room.relay.holds.review(self._sender, f"#{channel}", channel):
            raise Refused(f"An edit would get past the review of {route}. Send a new message.")
        args = EditArgs(channel=channel, message_id=message_id, text=text, meta=meta)
        await self._link.now(lambda transport: transport.edit(args))

    async def download(self, file_id: str) -> Path:
        args = DownloadArgs(channel=self._channel, file_id=file_id)
        return await self._link.now(lambda transport: transport.download(args))

    async def _seen_off(self, message: Message) -> Message:
        """The message once it has left, failed, or got a reason to wait."""
        ledger, stopped = self._room.relay.ledger, asyncio.Event()

        def watch(event: Event) -> None:
            nonlocal message
            if isinstance(event, MessageChanged) and event.message.id == message.id:
                message = event.message
                if message.status not in WAITING or message.reason:
                    stopped.set()

        if (current := ledger.get(message.id)) is None:
            return await self._room.store.message(message.id) or message
        unsubscribe = self._room.events.subscribe(watch)
        try:
            watch(MessageChanged(current))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(stopped.wait(), _REPLY_WAIT)
        finally:
            unsubscribe()
        return message


def _completed(given: Mapping[str, str], known: Json) -> Json:
    """What the caller gives is added to the known address, unless it names another."""
    if any(known["meta"].get(key, value) != value for key, value in given.items()):
        return {"meta": dict(given)}
    return known | {"meta": known["meta"] | dict(given)}


def _inside(root: Path, files: Sequence[str]) -> list[str]:
    """Else the right to reply would be the right to read any file of the user's."""
    found = [(root / file.replace("\0", "")).resolve() for file in files]
    for path in found:
        if not (path.is_relative_to(root) and path.is_file()):
            raise Refused(f"{excerpt(str(path), 200)} is no file in {root}. Copy it there.")
    return [str(path) for path in found]
