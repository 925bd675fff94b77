"""Copies a name's messages to its shadows: the clients and agents that follow it."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from control_room.base.background import Tasks
from control_room.base.capped import drop_oldest
from control_room.base.errors import RoomError
from control_room.model import SYSTEM, Message
from control_room.model.events import Event, Events, MessageChanged
from control_room.model.meta import MessageMeta
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay

_MOST_REMEMBERED = 10_000


class Shadow(NamedTuple):
    """Says which of a name's messages a shadow gets."""

    incoming: bool
    outgoing: bool


class Shadows:
    """Sends each shadow one copy of a post. It sees nothing that is still held."""

    def __init__(self, relay: Relay, events: Events, tasks: Tasks) -> None:
        self.by_primary: dict[str, dict[str, Shadow]] = {}
        """The shadows of each name that has any."""
        self._relay = relay
        self._tasks = tasks
        self._copied: dict[tuple[str, str], None] = {}
        events.subscribe(self._on_event)

    def bind(self, primary: str, name: str, shadow: Shadow) -> None:
        """Start copying `primary`'s messages to `name`."""
        self.by_primary.setdefault(primary, {})[name] = shadow

    def unbind(self, primary: str, name: str) -> None:
        """Stop copying `primary`'s messages to `name`."""
        shadows = self.by_primary.get(primary, {})
        shadows.pop(name, None)
        if not shadows:
            self.by_primary.pop(primary, None)

    def _on_event(self, event: Event) -> None:
        if not self.by_primary or not isinstance(event, MessageChanged):
            return
        if event.message.status in ("delivering", "delivered"):
            self._copy(event.message)

    def _copy(self, message: Message) -> None:
        if message.sender == SYSTEM or message.meta.copy_of:
            return
        for primary, direction in ((message.sender, "outgoing"), (message.to, "incoming")):
            for name, shadow in self.by_primary.get(primary, {}).items():
                key = message.post, name
                has_it = name in (message.sender, message.to) or key in self._copied
                if getattr(shadow, direction) and not has_it:
                    self._copied[key] = None
                    self._tasks.start(self._send_copy(message, name, primary, direction))
        drop_oldest(self._copied, _MOST_REMEMBERED)

    async def _send_copy(self, message: Message, to: str, primary: str, direction: str) -> None:
        marks = {"_shadowCopy": True, "_shadowOf": primary, "_shadowDirection": direction}
        meta = MessageMeta(
            kind=message.meta.kind,
            borrowed_name=message.meta.borrowed_name,
            data=(message.meta.data or {}) | marks,
            copy_of=message.to,
        )
        draft = Draft(
            message.sender,
            to,
            message.body,
            message.thread,
            unverified=message.unverified,
            meta=meta,
        )
        with contextlib.suppress(RoomError):  # The shadow has left, or is far behind.
            self._relay.forward(draft)
