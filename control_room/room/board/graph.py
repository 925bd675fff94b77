"""Holds the tasks and their dependencies, and answers questions about them. No I/O."""

from __future__ import annotations

from collections.abc import Iterable

from control_room.model.tasks import Task


class TaskGraph:
    """Indexes the tasks, so that what a screen asks costs the same on a board of any size."""

    def __init__(self) -> None:
        self._tasks: dict[str, Task] = {}
        self._doing: dict[str, Task] = {}
        self._problems: dict[str, Task] = {}

    def put(self, tasks: Iterable[Task]) -> None:
        """Add tasks, or replace those that have the same ids."""
        for task in tasks:
            self._tasks[task.id] = task
            for index, belongs in (
                (self._doing, task.status == "doing"),
                (self._problems, task.problem is not None),
            ):
                if belongs:
                    index[task.id] = task
                else:
                    index.pop(task.id, None)

    def find(self, id: str) -> Task | None:
        return self._tasks.get(id)

    def current(self, agent: str) -> Task | None:
        """Return the task that an agent is doing, or None."""
        return next((task for task in self._doing.values() if task.owner == agent), None)

    def needing_operator(self) -> list[Task]:
        """Return the tasks that need the operator. Each has a `problem` and a `reason`."""
        return list(self._problems.values())
