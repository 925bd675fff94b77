"""The `worktrees:`, `budget:`, `prices:` and `alerts:` sections."""

from __future__ import annotations

from pathlib import PurePath
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from control_room.config.marks import Check, Literally
from control_room.config.names import ChannelName

AlertKind = Literal["approval", "finished", "exited", "loop", "budget", "stalled"]
Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]


def _inside(pattern: str) -> str:
    path = PurePath(pattern)
    if not path.parts or path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{pattern!r} is not inside the project. Example: .env")
    if any("**" in part and part != "**" for part in path.parts):
        raise ValueError(f"in {pattern!r}, ** must stand alone, as in **/.env")
    return pattern


class WorktreeSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    copy: tuple[Annotated[str, Check(_inside)], ...] = ()
    """Untracked files to copy in from the project, such as .env or **/.env."""
    setup: Annotated[str | None, Literally] = None
    """A shell command that runs in each new worktree, such as npm ci."""


class Budget(Struct, frozen=True, kw_only=True, omit_defaults=True):
    dollars: Dollars | None = None
    """The limit in dollars."""
    tokens: Annotated[int, Meta(ge=0, le=10**15)] | None = None
    """The limit in tokens."""


class Price(Struct, frozen=True, kw_only=True):
    input: Dollars
    """Dollars for a million tokens of input."""
    output: Dollars
    """Dollars for a million tokens of output."""


class AlertSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    on: tuple[AlertKind, ...] = get_args(AlertKind)
    """What you are alerted to."""
    bell: bool = True
    """Rings the terminal's bell."""
    terminal: bool = True
    """Asks the terminal to show a notification."""
    desktop: bool = True
    """Shows a notification on the desktop."""
    command: Annotated[str | None, Literally] = None
    """A shell command to run for each alert."""
    channel: ChannelName | None = None
    """A channel with a transport, which gets the alerts too."""
