"""Remembers when the operator last left the screen, and whether anything has happened since."""

from __future__ import annotations

import time

import msgspec

from control_room.base.lifetime import Lifetime
from control_room.model import OPERATOR, RULE
from control_room.model.events import (
    AgentChanged,
    Event,
    Events,
    MessageChanged,
    RequestOpened,
    RequestSettled,
    TaskChanged,
    TurnChanged,
)
from control_room.store.store import Store

LONG = 300.0
"""The seconds after which any time away is an absence. A detach is one however short it is."""


class _Record(msgspec.Struct):
    left: float | None = None
    """When the last absence began. None while the operator is at the screen."""
    eventful: bool = False


class Absence:
    """Tracks the operator's time away: detached, or with the window out of focus."""

    def __init__(self, store: Store, events: Events, lifetime: Lifetime) -> None:
        self.since = time.time()
        """When the present or the latest absence began."""
        self._store = store
        self._lifetime = lifetime
        self._record = _Record(self.since)
        self._detached = False
        events.subscribe(self._follow)

    async def open(self) -> None:
        """Carry on with an absence that began before the room last stopped."""
        stored = await self._store.fact_as(_Record, "absence", {})
        if stored.left is not None:
            self._record, self.since = stored, stored.left

    def leave(self, *, detached: bool) -> None:
        """Record that the operator has detached, or has turned to another window."""
        if self._record.left is None:
            self._record = _Record(time.time())
            self._save()
        if detached and self._record.left:
            self._detached, self.since = True, self._record.left

    def arrive(self) -> bool:
        """Record that the operator is back, and return whether there is news to catch up on."""
        record, detached = self._record, self._detached
        if record.left is None:
            return False
        self._record, self._detached = _Record(), False
        self._save()
        if not detached and time.time() - record.left < LONG:
            return False
        self.since = record.left
        return record.eventful

    def _follow(self, event: Event) -> None:
        record = self._record
        is_watching = record.left is not None and not record.eventful
        if is_watching and not self._lifetime.stopping and _is_news(event):
            record.eventful = True
            self._save()

    def _save(self) -> None:
        self._store.set_fact("absence", self._record)


def _is_news(event: Event) -> bool:
    match event:
        case TurnChanged(turn):
            return turn.ended is not None
        case MessageChanged(message, is_new):
            return message.status == "failed" or (is_new and message.to == OPERATOR)
        case RequestSettled(_, decision):
            return decision.by == RULE and decision.behavior == "deny"
        case AgentChanged(_, state, detail):
            return state == "blocked" or (state == "exited" and bool(detail))
    return isinstance(event, RequestOpened | TaskChanged)
