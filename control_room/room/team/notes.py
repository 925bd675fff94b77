"""Stores the notes that an agent leaves for its next conversation, and gives them back."""

from __future__ import annotations

import msgspec

from control_room.model import SYSTEM
from control_room.relay import continuity
from control_room.relay.commands import Continuity
from control_room.relay.relay import Relay
from control_room.store.store import Store


class ContinuityNotes:
    def __init__(self, store: Store, relay: Relay) -> None:
        self._store = store
        self._relay = relay

    async def load(self, name: str) -> continuity.Notes | None:
        stored = await self._store.fact(_key(name))
        return msgspec.convert(stored, continuity.Notes) if stored else None

    async def offer(self, name: str) -> None:
        """Send an agent that starts a new conversation the notes that it saved earlier."""
        notes, relay = await self.load(name), self._relay
        waiting = relay.open_messages.waiting(name)
        offered = any(m.sender == SYSTEM and m.thread == continuity.THREAD for m in waiting)
        if notes and relay.reaches(name) and not offered:
            await relay.tell(name, continuity.render(notes), thread=continuity.THREAD, priority=-9)

    async def carry_out(self, name: str, command: Continuity, source: str) -> None:
        """Save, add to or send back an agent's notes, as its command asks."""
        notes = await self.load(name)
        if command.action == "load":
            text = continuity.render(notes) if notes else continuity.NOTHING
            await self._relay.tell(name, text, source=source, thread=continuity.THREAD)
        else:
            change = continuity.saved if command.action == "save" else continuity.doubted
            notes = change(notes or continuity.Notes(), command.content)
            await self._store.set_fact(_key(name), notes)


def _key(name: str) -> str:
    return f"continuity:{name.casefold()}"
