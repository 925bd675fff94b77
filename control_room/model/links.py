"""Says how the link to another room stands, and how names in that room are written here."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from control_room.model import Request

MARKER = b"control-room link follows"
"""The line after which a link's frames come. A shell may print anything before it."""
STOPPED = "It is not running. Start it there, or from here with `control-room reload`."

LinkState = Literal["connecting", "up", "down", "stopped"]
"""Only a room that links this one is ever `stopped`."""


class Peer(Struct, frozen=True, kw_only=True):
    """Describes a room that this room links, or one that has linked this room."""

    name: str
    """What follows the `@` in the names of its agents."""
    id: str = ""
    """It stays the same through restarts and renaming. It is empty until the first contact."""
    linked: bool = True
    """Whether it is under this room's `rooms:`. Only then can this room act there."""
    state: LinkState = "connecting"
    reason: str = ""
    """Why it is not up, with the fix if there is one, in whole sentences."""
    connected: bool = False
    """Whether frames can pass. If two rooms link each other, either link will do for that."""

    @property
    def up(self) -> bool:
        return self.state == "up"


class LinkedRequest(Request, frozen=True, kw_only=True, dict=True):
    """Holds a linked room's request. Its paths are that room's, and only that room decides it."""

    room: str
    stale: bool = False
    """The link is down, so it takes no answer, and may have been decided meanwhile."""


def is_stale(request: Request) -> bool:
    return isinstance(request, LinkedRequest) and request.stale


def stale_note(room: str) -> str:
    return f"The link to {room} is down. This may be out of date, and takes no answer for now"


def qualify(name: str, room: str) -> str:
    """Return how a name or an id of another room is written here."""
    return f"{name}@{room}"


def split_room(name: str) -> tuple[str, str | None]:
    """Return a name or an id without its `@ROOM`, and the room if it names one."""
    bare, mark, room = name.rpartition("@")
    return (bare, room.casefold()) if mark and bare else (name, None)
