"""Holds a message as its sender hands it in, before it has recipients and ids."""

from __future__ import annotations

from msgspec import Struct

from control_room.model.meta import MessageMeta


class Draft(Struct, frozen=True):
    sender: str
    to: str
    """A name, `#channel`, `*` or `@users`."""
    body: str
    thread: str | None = None
    wait: float | None = None
    """For how many seconds the sender awaits an answer; 0 is the room's default."""
    topic: str | None = None
    """Narrows `*` to those who subscribed to it."""
    priority: int = 0
    alone: bool = False
    unverified: bool = False
    person: bool = False
    """A person other than the operator wrote it. It goes alone, and ends a chain."""
    reviewed: bool = False
    """The operator has seen it already, so neither review nor the queue's limit stops it."""
    reply_to: str | None = None
    """The awaited message that it answers, if the sender says which."""
    only: str | None = None
    """Narrows a message from outside to one member of its channel."""
    place: tuple[str, int] | None = None
    """Its chain and hop count, if they were fixed before it is sent, as a task's are."""
    meta: MessageMeta = MessageMeta()
