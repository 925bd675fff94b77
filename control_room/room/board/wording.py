"""Writes what the board tells agents. No I/O."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from control_room.model.tasks import Task


def brief(task: Task, prerequisites: Sequence[Task]) -> str:
    """Return all that an owner needs to do a task."""
    return f"Task #{task.id} {description(task, prerequisites)}\n\n{how_to_end(task)}"


def description(task: Task, prerequisites: Sequence[Task]) -> str:
    """Return a task's title, and after that line its body and its prerequisites' results."""
    parts = [task.title, task.body]
    if task.assigned_by not in (None, task.added_by):
        parts.append(f"{task.added_by} wrote this task.")
    for earlier in prerequisites:
        by = f" by {earlier.owner}" if earlier.owner else ""
        parts.append(f"It follows {earlier.label}, done{by}.{_outcome(earlier)}")
    return "\n\n".join(filter(None, parts))


def how_to_end(task: Task) -> str:
    return (
        f"When it is finished, use the tool task_done, or run `control-room task done {task.id} "
        "--result TEXT`. If you cannot finish it, use task_block, or "
        f"`control-room task block {task.id} REASON`."
    )


def done(task: Task) -> str:
    return f"Task {task.label} is done.{_outcome(task)}"


def reminder(task: Task) -> str:
    return (
        f"You are idle, and your task {task.label} is still open. {how_to_end(task)} "
        f"To read it again, use task_list, or `control-room task show {task.id}`."
    )


def _outcome(task: Task) -> str:
    """Return the lines with a task's result, branch and commits.

    The result is quoted, since it goes into messages whose sender did not write it.
    """
    lines = [""]
    if task.result:
        lines += ["Result:", textwrap.indent(task.result, "> ", lambda line: True)]
    if task.branch:
        lines.append(f"Branch: {task.branch}{' (merged)' if task.merged else ''}")
    if task.commits:
        lines += ["Commits:", *(f"- {commit}" for commit in task.commits)]
    return "\n".join(lines)
