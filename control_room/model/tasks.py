"""Defines a task on the board. Its JSON is what `control-room task list` prints."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

TaskStatus = Literal["waiting", "ready", "doing", "blocked", "done", "dropped"]
TaskProblem = Literal["blocked", "idle", "prerequisite dropped", "owner released"]


class TaskOrigin(Struct, frozen=True):
    """Says which task of a room that links this one a task is the copy of."""

    room_id: str
    key: str
    handover: str
    """That room's id of the latest message that handed it over."""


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
    """When its owner first received it, or claimed it."""
    ended: float | None = None
    """When it was done or dropped."""
    result: str | None = None
    branch: str | None = None
    """The branch on which it was done."""
    commits: tuple[str, ...] = ()
    """The commits made for it, oldest first, each as a short hash and a subject."""
    merged: bool = False
    problem: TaskProblem | None = None
    """Why it needs the operator, if it does."""
    reason: str | None = None
    """The problem in a sentence."""
    reminded: bool = False
    """Its owner went idle with it open, and was reminded."""
    assigned_by: str | None = None
    """Who last added, assigned or edited it, and so is the sender of its message."""
    message: str | None = None
    """The id of the message that is on its way to its owner. The task is `ready` meanwhile."""
    base: str | None = None
    """The commit at which its owner's checkout stood when it was given the task."""
    chain: str | None = None
    """With `hops`, the place of whoever assigned it in a chain of messages, for the loop guard."""
    hops: int = 0
    handover: str | None = None
    """The id of the latest message that gave it to a linked room, for as long as that has it."""
    origin: TaskOrigin | None = None

    @property
    def label(self) -> str:
        """Return the task's number and title, as in `#5 Cart`."""
        return f"#{self.id} {self.title}"

    @property
    def standing(self) -> str:
        """Return its status, owner and prerequisites, as in `waiting, Bob, after #2 #3`."""
        parts = [self.status, self.owner or "no owner"]
        if self.after:
            parts.append("after " + " ".join(f"#{id}" for id in self.after))
        return ", ".join(parts)

    @property
    def is_open(self) -> bool:
        return self.status not in ("done", "dropped")


class BoardView(Struct, frozen=True, kw_only=True):
    """Holds as much of the board as a screen shows."""

    tasks: list[Task]
    prerequisites: dict[str, TaskStatus]
    """The status of each task that those wait on."""
    open: int
    total: int

    @property
    def left_out(self) -> int:
        return self.total - len(self.tasks)
