"""Adds, reads, edits, assigns, finishes and drops a task."""

from __future__ import annotations

from collections.abc import Callable

from control_room.actions.subjects.tasks import AddTask, AssignTask, DropTask, EditTask, FinishTask
from control_room.base.text import count
from control_room.model.events import TaskChanged
from control_room.model.tasks import Task
from control_room.room.board.graph import TaskGraph
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.dialog import Confirm
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.dialogs.reader import Reader
from control_room.ui.editor import Editor
from control_room.ui.lines import Line, Span, clock, one_line, paragraphs
from control_room.ui.states import TASK_MARKS

_NO_OWNER = "(anyone)"
_MOST_RELATED = 50


def _owners(ui: ScreenContext) -> list[str]:
    names = [agent.name for agent in ui.room.agents() if not agent.plain]
    names += [client.name for client in ui.room.clients()]
    return names + ui.room.linked_names(far_only=True)


def _body_field(text: str = "") -> Field:
    return Field("Body", Editor(text, multiline=True), "optional: what is to be done", rows=4)


def _after_field(ids: tuple[str, ...] = ()) -> Field:
    return Field("After", Editor(" ".join(ids)), "optional: the tasks that it waits on, as in 2 5")


def _ids(field: Field) -> tuple[str, ...]:
    return tuple(field.value.replace(",", " ").split())


class NewTask(Form):
    def __init__(self, ui: ScreenContext, added: Callable[[str], None]) -> None:
        owner = Field("For", choices=[_NO_OWNER, *_owners(ui)], closed=True)
        super().__init__(
            ui, "Add a task", "add", [Field("Title"), owner, _after_field(), _body_field()]
        )
        self._added = added

    async def submit(self) -> None:
        title, owner, after, body = self.fields
        name = None if owner.value == _NO_OWNER else owner.value
        task = await self.ui.do(AddTask(title.value, body.value, name, _ids(after)))
        self._added(task.id)


class ChangeTask(Form):
    SUBMITS_FROM_ANY_FIELD = True

    def __init__(self, ui: ScreenContext, task: Task) -> None:
        fields = [
            Field("Title", Editor(task.title)),
            _after_field(task.after),
            _body_field(task.body),
        ]
        super().__init__(ui, f"Edit task #{task.id}", "save", fields)
        self._task_id = task.id

    async def submit(self) -> None:
        title, after, body = self.fields
        await self.ui.do(EditTask(self._task_id, title.value, body.value, _ids(after)))


class ChooseOwner(Form):
    def __init__(self, ui: ScreenContext, task: Task) -> None:
        choices = sorted(_owners(ui), key=lambda name: name != task.owner)
        field = Field("For", choices=choices, closed=True)
        super().__init__(ui, f"Assign {one_line(task.label)}", "assign", [field])
        self._task_id = task.id

    async def submit(self) -> None:
        await self.ui.do(AssignTask(self._task_id, self.fields[0].value))


class GiveResult(Form):
    def __init__(self, ui: ScreenContext, task: Task) -> None:
        field = Field(
            "Result", Editor(multiline=True), "optional: for the tasks that follow", rows=3
        )
        super().__init__(ui, f"Finish {one_line(task.label)}", "mark as done", [field])
        self._task_id = task.id

    async def submit(self) -> None:
        finish = FinishTask(self._task_id, self.fields[0].value)
        if self.ui.room.settings.worktrees.check:
            self.ui.ask_for(finish)  # The screen must not wait for the check.
        else:
            await self.ui.do(finish)


async def offer_drop(ui: ScreenContext, task: Task) -> None:
    text = f"{one_line(task.label)} ends without being done."
    if task.status == "doing":
        text += f" {task.owner} is told to stop."
    if later := ui.room.tasks.dependents(task.id):
        text += f" That blocks {count(len(later), 'task')} after it."
    await Confirm(ui, "Drop the task?", text, "drop", lambda: ui.ask_for(DropTask(task.id))).open()


async def read_task(ui: ScreenContext, id: str) -> None:
    """Show a task in full, with the tasks before and after it."""
    graph = ui.room.tasks

    async def rows(width: int) -> list[Line]:
        return _in_full(graph[id], graph, width)

    title = graph[id].label
    await Reader(ui, title, rows, follows=lambda event: isinstance(event, TaskChanged)).open()


def _in_full(task: Task, graph: TaskGraph, width: int) -> list[Line]:
    symbol, word, style = TASK_MARKS[task.status]
    facts = [task.owner or "no owner", f"added by {task.added_by} {clock(task.created)}"]
    for name, moment in (("began", task.began), ("ended", task.ended)):
        if moment:
            facts.append(f"{name} {clock(moment)}")
    rows = [[Span(f"{symbol} {word}", style), Span(f" · {' · '.join(facts)}", "muted")]]
    for text, tone in ((task.reason, "warning"), (task.body, "")):
        if text:
            rows += [[], *paragraphs(text, width, tone)]
    branch = f"{task.branch} (merged)" if task.merged else task.branch
    sections = {
        "Waits on": _related(graph.prerequisites(task)),
        "Holds up": _related(graph.dependents(task.id)) if task.status != "done" else "",
        "Result": task.result,
        "Branch": branch,
        "Commits": "\n".join(task.commits),
    }
    for heading, text in sections.items():
        if text:
            rows += [[], [Span(heading, "accent bold")], *paragraphs(text, width, indent="  ")]
    return rows


def _related(tasks: list[Task]) -> str:
    lines = [f"{task.label}: {task.standing}" for task in tasks[:_MOST_RELATED]]
    if len(tasks) > _MOST_RELATED:
        lines.append(f"and {len(tasks) - _MOST_RELATED:,} more")
    return "\n".join(lines)
