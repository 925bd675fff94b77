"""Defines the actions that review, merge and remove agents' worktrees."""

from __future__ import annotations

from control_room.actions.action import Action, Row
from control_room.model import (
    FileChange,
    Message,
    Worktree,
)


class ListedWorktree(Worktree, frozen=True, kw_only=True):
    released: bool


class ListWorktrees(Action[list[ListedWorktree]]):
    """List the worktrees, with those of released agents."""


class Diff(Action[list[FileChange]]):
    """List an agent's changes."""

    agent: str


class Comment(Action[Message]):
    """Send an agent a review comment on one line."""

    agent: str
    file: str
    line: int
    text: str
    quoted: str = ""
    """The line as the diff shows it."""


class Merge(Action[str]):
    """Merge an agent's commits. A conflict or a dirty checkout leaves everything as it was."""

    agent: str
    hand_over: bool = False
    """If it cannot be merged, ask the agent to mend that."""


class ListLosses(Action[list[str]]):
    """List what removing an agent's worktree would destroy."""

    agent: str


class Clean(Action[list[str]]):
    """Remove an agent's worktree."""

    agent: str
    force: bool = False


ROWS = (
    Row("worktrees", ListWorktrees, panes=True, cli="worktrees"),
    Row("diff", Diff, panes=True, cli="diff"),
    Row("comment", Comment, cli="comment"),
    Row("merge", Merge, cli="merge"),
    Row("losses", ListLosses),
    Row("clean", Clean, cli="clean"),
)
