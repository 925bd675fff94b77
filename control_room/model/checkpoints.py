"""Defines what a person is shown of checkpoints, and the limits on them."""

from __future__ import annotations

import hashlib

from msgspec import Struct, json

from control_room.model import FileChange

LARGEST_FILE = 10 << 20
"""The bytes of the largest file that a checkpoint saves."""
KEPT_TURNS = 100
"""How many turns that changed something are kept for each agent."""
KEPT_DAYS = 30
NOT_COVERED = (
    f"Undo does not cover ignored files, files over {LARGEST_FILE >> 20} MB, submodules, "
    "or effects outside the folder."
)


class Checkpoint(Struct, frozen=True, kw_only=True):
    turn: int
    created: float
    files: list[str]
    undone: bool = False
    open: bool = False
    """Whether the turn is under way, so that its files are not known yet."""
    turn_id: str | None = None
    """The id of the turn in the agent's history, if it has one."""


class Reversal(Struct, frozen=True, kw_only=True):
    """Says what an undo or a redo does."""

    turns: list[int]
    files: list[FileChange]
    staged: list[str]
    """The paths whose entries in the index change."""
    commits: list[str]
    """The commits that leave the branch."""
    branch: str | None
    """What is checked out afterwards, if that changes."""
    moves_branch: bool
    left_alone: list[str]
    """Changed files that are not covered."""
    objections: list[str]
    """The reasons against it that `force` overrides."""

    def digest(self) -> str:
        return hashlib.sha256(json.encode(self)).hexdigest()

    def name_turns(self) -> str:
        first, last = self.turns[0], self.turns[-1]
        return f"turn {first}" if first == last else f"turns {first} to {last}"

    def effects(self) -> list[str]:
        """Return a line for each effect other than the changes to files."""
        lines = [f"Commit taken off the branch: {commit}" for commit in self.commits]
        if self.branch:
            lines.append(f"Checked out: {self.branch}")
        elif self.moves_branch and not self.commits:
            lines.append("The branch gets its commits back.")
        if self.staged and not self.moves_branch:
            lines.append("What was staged is put back too.")
        if not (self.files or lines):
            lines.append("No file, staged change or commit needs to be put back.")
        return lines + [f"Not covered, and left as it is: {path}" for path in self.left_alone]
