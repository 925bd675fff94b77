"""Defines the `worktrees:` section."""

from __future__ import annotations

from pathlib import PurePath
from typing import Annotated

from msgspec import Struct

from control_room.config.markers import Check, Literally
from control_room.config.names import VariableName
from control_room.config.relay import Duration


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
    check: Annotated[str | None, Literally] = None
    """A shell command that must pass before a task is done and before a merge, such as npm test."""
    check_timeout: Duration = "10m"
    """How long the check may run."""
    port: VariableName | None = None
    """The name of a further variable that holds each agent's first port, such as PORT."""
