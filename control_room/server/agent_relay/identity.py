"""Whose name a socket's client may use."""

from __future__ import annotations

from typing import NamedTuple

from control_room.base.errors import RoomError
from control_room.compose import Room
from control_room.room.clients.registry import check_name
from control_room.server.callers import Caller

NOBODY = "outside client"
"""Who asks, in a request from a client that gave no name. No agent can be called so."""


class Forbidden(RoomError):
    """The client may not speak, or act, as it tried to."""


class Identity(NamedTuple):
    name: str
    unverified: bool = False
    borrowed: bool = False
    """It is a pane's name, claimed from outside."""


def speaker(room: Room, caller: Caller, claimed: str | None) -> Identity:
    """A process inside a pane is that pane, whatever it claims."""
    if caller.agent:
        return Identity(caller.agent.name)
    if not claimed:
        raise RoomError("Say who this is from: send HELLO first, or set `from`.")
    if guest := room.clients.find(claimed):
        return Identity(guest.name, unverified=True)
    try:
        name = check_name("_".join(claimed.split()))
    except RoomError as error:
        raise Forbidden(str(error)) from None
    if pane := room.roster.find(name):
        if not caller.is_operator:  # It may have come from another pane, and have gone already.
            raise Forbidden(f"This process cannot be traced, so it cannot speak as {pane.name}.")
        return Identity(pane.name, unverified=True, borrowed=True)
    return Identity(name, unverified=True)
