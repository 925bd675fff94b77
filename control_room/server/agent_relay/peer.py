"""Describes one client of the protocol socket, as the handlers of its frames see it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from control_room.model import Message
from control_room.server.agent_relay.frames import Envelope
from control_room.server.agent_relay.identity import Forbidden, Identities, Identity
from control_room.server.agent_relay.session import Output, Session
from control_room.server.callers import Caller


class PeerConnection(Output, Protocol):
    """Describes what the handlers need from a connection."""

    session: Session | None
    finished: bool

    def error(
        self, code: str, message: str, request: Envelope | None = None, *, fatal: bool = False
    ) -> None: ...

    def later(self, work: Coroutine[Any, Any, None], request: Envelope) -> object: ...

    def close(self) -> None: ...


class Peer:
    """Holds a client's connection, its process and the name that it gave in HELLO."""

    def __init__(self, connection: PeerConnection, caller: Caller, identities: Identities) -> None:
        self.connection = connection
        self.caller = caller
        self.name: str | None = None
        self.is_person = False
        self.awaited: set[asyncio.Future[Message]] = set()
        """The answers that its blocking SEND frames wait for."""
        self._identities = identities

    def sender(self, envelope: Envelope, claimed: str | None = None) -> Identity:
        """Return who a frame is from. A new name is registered as a client."""
        who = self._identities.sender(self.caller, claimed or envelope.sender or self.name)
        self._identities.register(who)
        return who

    def actor(self, envelope: Envelope, claimed: str | None = None) -> str:
        """Return the name that a frame acts for. A borrowed name may only sign messages."""
        who = self.sender(envelope, claimed)
        if who.borrowed:
            raise Forbidden(f"{who.name} is the name of a pane. Use another.")
        return who.name

    def stop_awaiting(self) -> None:
        """Stop waiting for answers, so that later ones arrive as ordinary messages."""
        for answer in self.awaited:
            answer.cancel()


Handler = Callable[[Peer, Envelope], None]
"""Carries out one frame. It raises RoomError to refuse the frame."""
