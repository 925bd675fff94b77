"""What happens in a room, as typed events that every view follows."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from control_room.model import Decision, Message, Request, State, Turn

log = logging.getLogger(__name__)


class Event(Struct, frozen=True):
    """In JSON, the field `type` names the kind."""


class TeamChanged(Event, frozen=True, tag="team"):
    """An agent joined or left."""

    agents: tuple[str, ...]


class AgentChanged(Event, frozen=True, tag="agent"):
    name: str
    state: State
    detail: str


class MessageChanged(Event, frozen=True, tag="message"):
    """A message was stored (`new`), or its status or reason changed."""

    message: Message
    new: bool = False


class RequestOpened(Event, frozen=True, tag="request"):
    request: Request


class RequestSettled(Event, frozen=True, tag="decision"):
    request: Request
    decision: Decision


class TurnChanged(Event, frozen=True, tag="turn"):
    turn: Turn


class LeftoversChanged(Event, frozen=True, tag="leftovers"):
    count: int


class Notice(Event, frozen=True, tag="notice"):
    """Something that the operator should read."""

    text: str
    severity: Literal["information", "warning", "error"] = "information"


class Events:
    """Hands each event to every listener, at once and in order."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], object]] = []

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Add a listener, which must not block. Call the result to remove it."""
        self._listeners = [*self._listeners, listener]

        def unsubscribe() -> None:
            self._listeners = [other for other in self._listeners if other is not listener]

        return unsubscribe

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            try:
                listener(event)
            except Exception:
                # A broken view must not undo what the room has just done.
                log.exception("A listener failed on %s", type(event).__name__)
