"""Defines the actions that add, restart and close agents."""

from __future__ import annotations

from msgspec import Struct

from control_room.actions.action import Action, How, Row
from control_room.actions.headings import Heading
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


class HandedOff(Started, frozen=True):
    cli: str
    previous_cli: str
    dropped: list[str]
    """The settings that only the previous CLI took."""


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


class HandOff(Action[HandedOff]):
    """Move an agent to another CLI, with its name, folder, tasks and mail, and a brief."""

    agent: str
    cli: str

    def report(self, result: HandedOff, how: How) -> str:
        text = f"{result.name} has moved from {result.previous_cli} to {result.cli}, with a brief."
        if result.dropped:
            text += f" Left behind, as only for {result.previous_cli}: {', '.join(result.dropped)}."
        return text


class OpenShell(Action[Started]):
    """Open your own shell in an agent's folder, as a plain pane."""

    agent: str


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
    Row("handoff", HandOff, cli="handoff", heading=Heading.AGENTS),
    Row("openshell", OpenShell),
    Row("cancelturn", CancelTurn),
)
