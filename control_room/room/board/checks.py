"""Checks a request to change the board, and raises RoomError with the cause. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from control_room.base.errors import RoomError, UsageError
from control_room.base.text import clean, excerpt
from control_room.model import OPERATOR, SYSTEM
from control_room.model.tasks import Task
from control_room.room.board.change import Change

MOST_PREREQUISITES = 50
LONGEST_TITLE = 200
LONGEST_TEXT = 16_000


def unmet_prerequisites(change: Change, task: Task) -> list[Task]:
    return [earlier for earlier in change.graph.prerequisites(task) if earlier.status != "done"]


def open_task(change: Change, id: str) -> Task:
    """Return a task, unless it is unknown or has ended."""
    task = change.graph[id]
    if not task.is_open:
        raise RoomError(f"Task {task.label} is already {task.status}.")
    return task


def require_actor(change: Change, task: Task, verb: str, *allowed: str | None) -> None:
    """Refuse an actor that is neither the operator nor one of the `allowed` names."""
    if change.actor not in (OPERATOR, SYSTEM, *allowed):
        names = " or ".join(dict.fromkeys(filter(None, (*allowed, OPERATOR))))
        raise RoomError(f"Only {names} may {verb} task {task.label}.")


def require_prerequisites(change: Change, task: Task) -> None:
    if unmet := unmet_prerequisites(change, task):
        listed = ", ".join(f"{earlier.label} ({earlier.status})" for earlier in unmet)
        raise RoomError(f"Task {task.label} waits on {listed}.")


def checked_prerequisites(
    change: Change, ids: Sequence[str], task: Task | None = None
) -> tuple[str, ...]:
    """Return the ids as the board spells them. `task` is the one that is to wait, if it exists."""
    found = {earlier.id: earlier for earlier in map(change.graph.__getitem__, ids)}
    if len(found) > MOST_PREREQUISITES:
        raise RoomError(f"A task can wait on at most {MOST_PREREQUISITES} others.")
    for earlier in found.values():
        if task and earlier.id in task.after:
            continue
        if earlier.status == "dropped":
            raise RoomError(f"Task {earlier.label} was dropped, so nothing can wait on it.")
        path = change.graph.path(earlier.id, task.id) if task else None
        if task and path:
            cycle = excerpt(" after ".join(f"#{id}" for id in (task.id, *path)), 300)
            raise RoomError(f"That would make a cycle, in which no task could start: {cycle}.")
    return tuple(found)


def checked_title(title: str) -> str:
    title = " ".join(clean(title).split())
    if not title:
        raise UsageError("The title is empty. Say in a few words what is to be done.")
    if len(title) > LONGEST_TITLE:
        raise UsageError(f"The title is over {LONGEST_TITLE} characters. Put the rest in the body.")
    return title


def checked_text(text: str, name: str) -> str:
    """Return a task's body, result or reason, cleaned. Raises UsageError if it is too long."""
    text = clean(text).strip()
    if len(text) > LONGEST_TEXT:
        raise UsageError(
            f"The {name} is over {LONGEST_TEXT:,} characters. Save it as a file and give the path."
        )
    return text
