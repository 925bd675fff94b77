"""Decides which name a client of the agent-relay sockets may use."""

from __future__ import annotations

import socket
from typing import NamedTuple

from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.model import Client
from control_room.room.clients.registry import ClientRegistry, check_name
from control_room.server.callers import Caller, identify

NOBODY = "outside client"
"""The name shown in a request from a client that gave none. No agent can have this name."""


class Forbidden(RoomError):
    """Says that the client may not send or do what it tried to."""


class Identity(NamedTuple):
    """Holds the name that a client sends under, and how far that name can be trusted."""

    name: str
    unverified: bool = False
    borrowed: bool = False
    """Whether it is a pane's name, claimed from outside that pane."""


class Identities:
    """Checks the name that a client claims against the room's panes and clients."""

    def __init__(self, roster: Roster, clients: ClientRegistry) -> None:
        self._roster = roster
        self._clients = clients

    def caller(self, connection: socket.socket) -> Caller:
        """Return the process at the other end of a connection."""
        return identify(connection, self._roster)

    def sender(self, caller: Caller, claimed: str | None) -> Identity:
        """Return who a message is from. A process in a pane is that pane, whatever it claims."""
        if caller.agent:
            return Identity(caller.agent.name)
        if not claimed:
            raise RoomError("Say who this is from: send HELLO first, or set `from`.")
        if client := self._clients.find(claimed):
            return Identity(client.name, unverified=True)
        try:
            name = check_name("_".join(claimed.split()))
        except RoomError as error:
            raise Forbidden(str(error)) from None
        pane = self._roster.find(name)
        if pane is None:
            return Identity(name, unverified=True)
        if not caller.is_operator:  # It may have come from another pane, and have gone already.
            raise Forbidden(f"This process cannot be traced, so it cannot speak as {pane.name}.")
        return Identity(pane.name, unverified=True, borrowed=True)

    def register(self, who: Identity) -> None:
        """Register a new outside name as a client, so that it can be answered."""
        if who.unverified and not who.borrowed and not self._clients.find(who.name):
            self._clients.admit(Client(name=who.name, polls=True))
