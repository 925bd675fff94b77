"""The one way in for messages from outside, whichever transport or route brought them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from control_room.model import Json, Message
from control_room.relay.directory import Undeliverable
from control_room.relay.draft import Draft
from control_room.relay.pace import TooFast
from control_room.relay.queues import QueueFull
from control_room.transports import CallbackMetadata, InboundMessage, Refused, TryLater, callbacks

if TYPE_CHECKING:
    from control_room.compose import Room


class Inbound:
    def __init__(self, room: Room) -> None:
        self._room = room

    async def has(self, channel: str, source: str, key: str) -> bool:
        return await self._room.store.has_source(_once(channel, source, key))

    async def take(
        self,
        channel: str,
        source: str,
        message: InboundMessage,
        key: str | None = None,
        staged: list[Json] | None = None,
    ) -> list[Message]:
        """Returns no records for a key that was taken before."""
        relay, meta = self._room.relay, dict(message.meta)
        if not (person := not callbacks.is_callback(meta)):
            meta.pop("reply_to", None)
        name = re.sub(r"[^\w.+-]+", "_", message.sender).strip("_")[:48] or "someone"
        inbound = {"channel": channel, "source": source, "person": person, "meta": meta}
        draft = Draft(
            f"{name}@{channel}",
            f"#{channel}",
            message.content.strip() or ("(no text)" if staged else ""),
            message.thread,
            alone=True,
            person=person,
            only=message.to,
            meta={"inbound": inbound} | ({"staged": staged} if staged else {}),
        )
        relay.add_lobby(channel)
        try:
            return await relay.send(draft, key and _once(channel, source, key))
        except (QueueFull, TooFast) as error:
            if key and await self.has(channel, source, key):
                return []
            raise TryLater(str(error)) from None
        except Undeliverable as error:
            raise Refused(str(error)) from None

    async def from_program(self, channel: str, message: InboundMessage, key: str | None) -> str:
        """As the channel's backend would bring it in. Returns its id, or nothing for a repeat."""
        if link := self._room.transports.links.get(channel):
            link.check()
            if link.running and link.running.offers("write_inbound") and not key:
                return (await link.now(lambda t: t.write_inbound(message))).sent[0]
        post = await self.take(channel, link.kind if link else "http", message, key)
        return post[0].id if post else ""

    async def callback(self, channel: str, text: str, meta: CallbackMetadata, key: str) -> None:
        message = InboundMessage(content=text, sender="callback", meta=callbacks.as_meta(meta))
        await self.take(channel, "callback", message, key)


def _once(channel: str, source: str, key: str) -> str:
    return f"inbound:{source}:{channel}:{key}"
