"""Defines a task on the board. Its JSON is what `control-room task list` prints."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

TaskStatus = Literal["waiting", "ready", "doing", "blocked", "done", "dropped"]
TaskProblem = Literal["blocked", "idle", "prerequisite dropped", "owner released"]


class Task(Struct, frozen=True, kw_only=True):
    """Holds one piece of work, who is to do it, and what came of it."""

    id: str
    """A number, counted from 1."""
    title: str
    body: str = ""
    owner: str | None = None
    status: TaskStatus = "ready"
    after: tuple[str, ...] = ()
    """The ids of its prerequisites: the tasks that must be done first."""
    added_by: str
    created: float
    began: float | None = None
    """When it was first given to an owner, or claimed."""
    ended: float | None = None
    """When it was done or dropped."""
    result: str | None = None
    branch: str | None = None
    """The branch of the worktree in which it was done."""
    commits: tuple[str, ...] = ()
    """The commits made for it, oldest first, each as a short hash and a subject."""
    merged: bool = False
    problem: TaskProblem | None = None
    """Why it needs the operator, if it does."""
    reason: str | None = None
    """The problem in a sentence."""
    reminded: bool = False
    """Its owner went idle with it open, and was reminded."""
    chain: str | None = None
    """With `hops`, its place in a chain of messages, for the loop guard."""
    hops: int = 0

    @property
    def label(self) -> str:
        """Return the task's number and title, as in `#5 Cart`."""
        return f"#{self.id} {self.title}"

    @property
    def is_open(self) -> bool:
        return self.status not in ("done", "dropped")
