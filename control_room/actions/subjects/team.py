"""Defines the actions that add, restart and close agents."""

from __future__ import annotations

from msgspec import Struct

from control_room.actions.action import Action, Row
from control_room.model import (
    Json,
    State,
)


class Started(Struct, frozen=True):
    name: str
    state: State
    detail: str


class Released(Struct, frozen=True):
    name: str


class Spawn(Action[Started]):
    """Add an agent. From a pane this is a request, as it is from the agent's outbox."""

    agent: str
    cli: str
    """A profile's name, or any program."""
    task: str | None = None
    model: str | None = None
    role: str | None = None
    worktree: bool = False
    base: str | None = None
    cwd: str | None = None
    """Only the operator may choose the folder."""


class AddAgent(Action[Started]):
    """Add an agent with any of the settings that the room's file could give it."""

    agent: str
    settings: Json


class Release(Action[Released]):
    """Close an agent's pane, and end all that it started."""

    agent: str


class Restart(Action[Started]):
    """Start an agent again, in the same conversation unless `fresh`."""

    agent: str
    fresh: bool = False


class CancelTurn(Action[None]):
    """Cancel a headless agent's turn."""

    agent: str


class ReadScreen(Action[str]):
    """Return the text of an agent's pane."""

    agent: str
    history: bool = False


ROWS = (
    Row("screen", ReadScreen, panes=True, about="agent", cli="screen"),
    Row("spawn", Spawn, panes=True, cli="spawn"),
    Row("addagent", AddAgent),
    Row("release", Release, panes=True, cli="release"),
    Row("restart", Restart, cli="restart"),
    Row("cancelturn", CancelTurn),
)
