"""Defines the actions of the task board. From a pane, each is done as that pane's agent."""

from __future__ import annotations

from msgspec import Struct

from control_room.actions.action import Action, How, Row
from control_room.base.text import excerpt
from control_room.model.tasks import BoardView, Task

MOST_SHOWN = 100
_MOST_REPORTED = 15
"""As many as fit in one chat message."""


class Claimed(Struct, frozen=True):
    id: str
    brief: str
    """The task's text, with its prerequisites' results."""


def _standing(task: Task) -> str:
    return f"{excerpt(task.label, 70)}: {excerpt(task.standing, 60)}"


class AddTask(Action[Task]):
    """Add a task to the board."""

    title: str
    body: str = ""
    owner: str | None = None
    after: tuple[str, ...] = ()


class EditTask(Action[Task]):
    """Change a task's title, body or prerequisites."""

    id: str
    title: str | None = None
    body: str | None = None
    after: tuple[str, ...] | None = None


class ListTasks(Action[list[Task]]):
    """List every task."""


class ShowTask(Action[Task]):
    """Show one task in full."""

    id: str


class ShowBoard(Action[BoardView]):
    """Show the task board."""

    def report(self, result: BoardView, how: How) -> str:
        lines = [f"Tasks: {result.open:,} open, {result.total - result.open:,} finished."]
        for task in result.tasks[:_MOST_REPORTED]:
            lines.append(_standing(task))
            if task.reason:
                lines.append(f"    {excerpt(task.reason, 120)}")
        if result.total > _MOST_REPORTED:
            lines.append(f"{how('tasks')} lists all {result.total:,}.")
        return "\n".join(lines) if result.total else "The board has no tasks."


class ClaimTask(Action[Claimed]):
    """Take a ready task: the given one, or else the oldest."""

    id: str | None = None


class FinishTask(Action[Task]):
    """Mark a task as done."""

    id: str
    result: str = ""
    no_check: bool = False
    """Do not run `worktrees.check`. Only the operator may ask for this."""

    def report(self, result: Task, how: How) -> str:
        return _standing(result)


class BlockTask(Action[Task]):
    """Say why a task cannot go on."""

    id: str
    reason: str


class AssignTask(Action[Task]):
    """Give a task to an agent. A blocked task goes on."""

    id: str
    owner: str

    def report(self, result: Task, how: How) -> str:
        return _standing(result)


class DropTask(Action[Task]):
    """End a task without doing it."""

    id: str

    def report(self, result: Task, how: How) -> str:
        return _standing(result)


ROWS = (
    Row("addtask", AddTask, panes=True, cli="task add", http="control"),
    Row("edittask", EditTask, panes=True, cli="task edit", http="control"),
    Row("tasks", ListTasks, panes=True, cli="task list", http="control"),
    Row("showtask", ShowTask, panes=True, cli="task show"),
    Row("board", ShowBoard, telegram="tasks"),
    Row("claimtask", ClaimTask, panes=True, cli="task claim"),
    Row("finishtask", FinishTask, panes=True, cli="task done", http="control"),
    Row("blocktask", BlockTask, panes=True, cli="task block", http="control"),
    Row("assigntask", AssignTask, panes=True, cli="task assign", http="control"),
    Row("droptask", DropTask, panes=True, cli="task drop", http="control"),
)
