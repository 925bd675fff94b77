"""Collects one change to the board: the tasks as they will be, and who is told what. No I/O."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from control_room.model.tasks import Task
from control_room.room.board.graph import TaskGraph


class Note(NamedTuple):
    """Holds one message about a task."""

    task: str
    sender: str
    to: str
    text: str
    hands_over: bool = False
    """It gives the task to its owner."""


class Change:
    """Tries a change out on the graph inside a `with` block, and takes it back on leaving.

    So a decision sees its own earlier steps, and nobody else sees them until they are stored.
    """

    def __init__(self, graph: TaskGraph, actor: str, now: float) -> None:
        self.graph = graph
        self.actor = actor
        self.now = now
        self.tasks: dict[str, Task] = {}
        self.notes: list[Note] = []
        self.withdrawn: list[str] = []
        """The ids of messages that need not arrive any more."""
        self.being_delivered: set[str] = set()
        """The ids of tasks' messages that may have been read, though no receipt has come."""
        self._before: dict[str, Task | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for id, task in self._before.items():
            if task:
                self.graph.put([task])
            else:
                self.graph.remove(id)

    def put(self, task: Task, **fields: Any) -> Task:
        """Record a task with some fields changed, and return it."""
        self._before.setdefault(task.id, self.graph.find(task.id))
        task = self.tasks[task.id] = replace(task, **fields)
        self.graph.put([task])
        return task

    def tell(self, to: str | None, task: Task, text: str) -> None:
        """Add a message from the actor, unless it would go to the actor or to nobody.

        Of a task that two rooms have, each room's board tells its own people.
        """
        elsewhere = task.owner if task.handover else task.added_by if task.origin else None
        if to not in (None, self.actor, elsewhere):
            self.notes.append(Note(task.id, self.actor, str(to), text))
