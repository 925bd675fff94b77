"""Decides what is stored for a request: whose task it was, and what a CLI's own figure changes."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from control_room.model.spending import Charge, Tokens
from control_room.model.tasks import Task


class TaskFinder:
    """Finds the task that a request was made for. A request is read a moment after its reply."""

    def __init__(self, current: Callable[[str], Task | None]) -> None:
        self._current = current
        self._previous: dict[str, tuple[float, float, str]] = {}
        """For each agent, when its last task began and stopped, and its id."""

    def note(self, task: Task) -> None:
        """Remember a task that its owner has stopped working on."""
        if task.owner and task.began and task.status in ("done", "dropped", "blocked"):
            span = task.began, task.ended or time.time(), task.id
            self._previous[task.owner] = max(span, self._previous.get(task.owner, span))

    def task_at(self, agent: str, moment: float) -> str | None:
        """Return the id of the task that an agent was doing at a recent moment, or None."""
        began, stopped, id = self._previous.get(agent, (0.0, 0.0, None))
        if began <= moment <= stopped:
            return id
        task = self._current(agent)
        return task.id if task and (task.began or 0) <= moment else None


def merged(charges: Sequence[Charge]) -> list[Charge]:
    """Return one charge for each group and task."""
    sums: dict[object, Charge] = {}
    for charge in charges:
        key = charge.group, charge.task
        sums[key] = sums[key] + charge if key in sums else charge
    return list(sums.values())


def corrections(run: Sequence[Charge], dollars: float) -> list[Charge]:
    """Return the charges that replace a run's estimate with the cost that its CLI reports."""
    tokens = sum(charge.tokens.total for charge in run)
    found = []
    for charge in run:
        share = charge.tokens.total / tokens if tokens else 1 / len(run)
        reported = replace(charge.group, reported=True)
        found.append(replace(charge, tokens=Tokens() - charge.tokens))
        found.append(replace(charge, group=reported, dollars=dollars * share))
    return found
