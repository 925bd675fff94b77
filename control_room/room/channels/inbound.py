"""Takes in every message from outside the room, whichever transport or route brought it."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from pathlib import Path

from control_room.base.paths import RoomPaths
from control_room.model import Message
from control_room.model.meta import InboundMeta, MessageMeta, StagedFile
from control_room.relay.directory import Undeliverable
from control_room.relay.draft import Draft
from control_room.relay.queues import QueueFull
from control_room.relay.rate_limit import RateLimitExceeded
from control_room.relay.relay import Relay
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.runner import TransportRunner
from control_room.store.store import Store
from control_room.transports import (
    CallbackMetadata,
    InboundMessage,
    Refused,
    Transport,
    TryLater,
    callbacks,
)
from control_room.transports.attachments import Staging


class Inbound:
    def __init__(self, index: ChannelIndex, relay: Relay, store: Store, paths: RoomPaths) -> None:
        self._index = index
        self._relay = relay
        self._store = store
        self._paths = paths

    async def has(self, channel: str, source: str, key: str) -> bool:
        return await self._store.has_source(_once(channel, source, key))

    async def take(
        self,
        channel: str,
        source: str,
        message: InboundMessage,
        key: str | None = None,
        staged: list[StagedFile] | None = None,
    ) -> list[Message]:
        """Store and send a message, and return its records, or none for a key taken before."""
        relay, meta = self._relay, dict(message.meta)
        person = not callbacks.is_callback(meta)
        if not person:
            meta.pop("reply_to", None)
        name = re.sub(r"[^\w.+-]+", "_", message.sender).strip("_")[:48] or "someone"
        inbound = InboundMeta(channel, source, person, meta)
        draft = Draft(
            f"{name}@{channel}",
            f"#{channel}",
            message.content.strip() or ("(no text)" if staged else ""),
            message.thread,
            alone=True,
            person=person,
            only=message.to,
            meta=MessageMeta(inbound=inbound, staged=staged or None),
        )
        relay.add_inbound_queue(channel)
        try:
            return await relay.send(draft, key and _once(channel, source, key))
        except (QueueFull, RateLimitExceeded) as error:
            if key and await self.has(channel, source, key):
                return []
            raise TryLater(str(error)) from None
        except Undeliverable as error:
            raise Refused(str(error)) from None

    async def from_transport(
        self,
        runner: TransportRunner,
        transport: Transport,
        message: InboundMessage,
        key: str | None,
    ) -> bool:
        """Fetch a message's files and take it. Return False for a key that was taken before."""
        if key and await self.has(runner.channel, runner.kind, key):
            return False
        staged = None
        if message.attachments:
            await self._store.try_writing()  # Else each try would fetch the files anew.
            staging = Staging(self._paths.attachments)
            staged = await staging.save_all(message.attachments, transport.fetch, runner.explain)
        return bool(await self.take(runner.channel, runner.kind, message, key, staged))

    async def stage(self, filename: str, chunks: AsyncIterator[bytes]) -> Path:
        """Save one file where agents can read it, and return its path."""
        return await Staging(self._paths.attachments).save(filename, chunks)

    async def from_program(self, channel: str, message: InboundMessage, key: str | None) -> str:
        """Take a message from the HTTP API, and return its id, or "" for a repeat."""
        if runner := self._index.runners.get(channel):
            runner.check()
            if runner.running and runner.running.offers("write_inbound") and not key:
                return (await runner.now(lambda t: t.write_inbound(message))).sent[0]
        post = await self.take(channel, runner.kind if runner else "http", message, key)
        return post[0].id if post else ""

    async def callback(self, channel: str, text: str, meta: CallbackMetadata, key: str) -> None:
        message = InboundMessage(content=text, sender="callback", meta=callbacks.as_meta(meta))
        await self.take(channel, "callback", message, key)


def _once(channel: str, source: str, key: str) -> str:
    return f"inbound:{source}:{channel}:{key}"
