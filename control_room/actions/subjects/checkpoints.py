"""Defines the actions that list an agent's checkpoints, and undo and redo its turns."""

from __future__ import annotations

from control_room.actions.action import Action, Row
from control_room.model import FileChange
from control_room.model.checkpoints import Checkpoint, Reversal


class ListCheckpoints(Action[list[Checkpoint]]):
    """List an agent's turns that have a checkpoint, oldest first."""

    agent: str


class DiffTurn(Action[list[FileChange]]):
    """List the changes of one of an agent's turns."""

    agent: str
    turn: int


class Undo(Action[Reversal]):
    """Take back an agent's last turn that changed something, or all from one turn on."""

    agent: str
    to: int | None = None
    path: str | None = None
    """Restores this file alone. It is absolute, or starts at the top of the agent's checkout."""
    force: bool = False
    preview: bool = False
    """Only says what would happen."""
    expected: str | None = None
    """The digest of the preview that the person agreed to. Anything else is refused."""


class Redo(Action[Reversal]):
    """Reverse an agent's last undo."""

    agent: str
    force: bool = False
    preview: bool = False
    expected: str | None = None


ROWS = (
    Row("checkpoints", ListCheckpoints, panes=True, cli="checkpoints"),
    Row("diff_turn", DiffTurn, panes=True),
    Row("undo", Undo, cli="undo"),
    Row("redo", Redo, cli="redo"),
)
