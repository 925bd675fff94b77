"""Defines what an agent can ask of the relay, in a file or inline."""

from __future__ import annotations

from msgspec import Struct

from control_room.base.durations import seconds

ACTIONS = ("save", "load", "uncertain")


class Send(Struct, frozen=True):
    to: str
    body: str
    thread: str | None = None
    wait: float | None = None
    """For how many seconds to await an answer; 0 is the room's default."""


class Spawn(Struct, frozen=True):
    name: str
    cli: str
    task: str = ""
    model: str | None = None
    cwd: str | None = None
    role: str | None = None
    worktree: bool | None = None
    base: str | None = None
    """Naming one asks for a worktree too."""


class Release(Struct, frozen=True):
    name: str


class Continuity(Struct, frozen=True):
    action: str
    content: str = ""


Command = Send | Spawn | Release | Continuity


def wait_for(value: str | None) -> float | None:
    """Read an AWAIT. As upstream had it, whatever is neither a time nor a no means the default."""
    if value is None or value.lower() in ("false", "no", "off", "none"):
        return None
    try:
        return seconds(value)
    except ValueError:
        return 0.0
