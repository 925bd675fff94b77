"""Shows the task board, and lets the operator change it."""

from __future__ import annotations

from control_room.actions.subjects.tasks import MOST_SHOWN
from control_room.base.errors import RoomError
from control_room.model.tasks import BoardView, Task
from control_room.ui.context import ScreenContext
from control_room.ui.lines import Box, Line, Span, hint, one_line, spread
from control_room.ui.panels.panel import Panel, tabs
from control_room.ui.scrolling import Menu
from control_room.ui.states import TASK_MARKS


class TaskList(Panel):
    """Lists the open tasks, the most pressing first, and then the last finished ones."""

    ID = KEYS = "tasks"

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self._menu = Menu()
        self._shown: dict[str, Task] = {}

    def box(self, width: int, height: int) -> Box:
        board = self.ui.room.tasks.view(MOST_SHOWN)
        self._shown = {task.id: task for task in board.tasks}
        items = list(self._shown)
        if self.active:  # The selection stays on its task when the order changes.
            self._menu.chosen = self._menu.selected(items)
        rows = self._menu.show(
            items,
            lambda id: _entry(self._shown[id], board, width - 1),
            (width, height),
            marked=self.active,
        )
        empty = [
            [Span("No tasks yet.", "muted")],
            hint(self.ui.keys.label("tasks.add"), "adds one, here.", "tasks.add"),
        ]
        return Box(tabs(self), rows or empty, foot=_counts(board))

    def hints(self) -> list[Line]:
        add = self.ui.hint("tasks.add", "add")
        if not self._shown:
            return [add]
        return [
            add,
            *(self.ui.hint(f"tasks.{verb}", verb) for verb in ("edit", "assign", "drop", "done")),
            self.ui.hint("panel.open", "read"),
            self.arrows("panel.up", "panel.down", "select"),
        ]

    async def act(self, action: str) -> str | None:
        from control_room.ui.dialogs import tasks as dialogs

        ui = self.ui
        verb, _, item = action.partition(":")
        if verb == "open":
            self._menu.chosen = item
        match verb:
            case "tasks.add":
                await dialogs.NewTask(ui, self._select).open()
            case "open" | "panel.open":
                await dialogs.read_task(ui, self._selected().id)
            case "tasks.edit":
                await dialogs.ChangeTask(ui, self._selected_open()).open()
            case "tasks.assign":
                await dialogs.ChooseOwner(ui, self._selected_open()).open()
            case "tasks.done":
                await dialogs.GiveResult(ui, self._selected_open()).open()
            case "tasks.drop":
                await dialogs.offer_drop(ui, self._selected_open())
            case _:
                return await super().act(action)
        return None

    def move(self, by: int) -> None:
        self._menu.move(list(self._shown), by)

    def _select(self, id: str) -> None:
        self._menu.chosen = id

    def _selected(self) -> Task:
        id = self._menu.selected(list(self._shown))
        if id is None:
            raise RoomError("The board has no tasks.")
        return self.ui.room.tasks[id]

    def _selected_open(self) -> Task:
        task = self._selected()
        if not task.is_open:
            raise RoomError(f"Task {task.label} is already {task.status}.")
        return task


def _entry(task: Task, board: BoardView, width: int) -> list[Line]:
    """Return a task's rows: its title and owner, its status and prerequisites, and its problem."""
    symbol, word, style = TASK_MARKS[task.status]
    title = [Span(f"{symbol} ", style), Span(one_line(task.label), "bold" if task.is_open else "")]
    owner = Span(f" {task.owner}", "accent") if task.owner else Span(" no owner", "muted")
    details = [Span(f"  {word}", style)]
    if task.after:
        details.append(Span(" · after", "muted"))
    for id in task.after:
        mark = TASK_MARKS[board.prerequisites[id]]
        details.append(Span(f" {mark.symbol}#{id}", mark.style))
    if task.result:
        details.append(Span(f" · {one_line(task.result)}", "muted"))
    rows = [spread(title, [owner], width), details]
    if task.reason:
        rows.append([Span(f"  {one_line(task.reason)}", "warning")])
    return rows


def _counts(board: BoardView) -> Line:
    if not board.total:
        return []
    text = f"{board.open:,} open"
    if board.left_out:
        text += f" · {len(board.tasks)} of {board.total:,} shown"
    return [Span(text, "muted")]
