"""The `worktrees:`, `budget:`, `prices:` and `alerts:` sections."""

from __future__ import annotations

from pathlib import PurePath
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from control_room.config.marks import Check, Literally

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
    setup: Annotated[str | None, Literally] = None


class Budget(Struct, frozen=True, kw_only=True, omit_defaults=True):
    dollars: Dollars | None = None
    tokens: Annotated[int, Meta(ge=0, le=10**15)] | None = None


class Price(Struct, frozen=True, kw_only=True):
    """In dollars for a million tokens."""

    input: Dollars
    output: Dollars


class AlertSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    on: tuple[AlertKind, ...] = get_args(AlertKind)
    bell: bool = True
    terminal: bool = True
    desktop: bool = True
    command: Annotated[str | None, Literally] = None
    channel: str | None = None
