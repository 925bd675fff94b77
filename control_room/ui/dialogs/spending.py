"""Shows what the room and each agent have used, and sets their budgets."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from control_room.actions.subjects.spending import ListSpending, ListTaskCosts, SetBudget
from control_room.base.errors import RoomError
from control_room.model.events import SpendingChanged
from control_room.model.spending import ESTIMATE, NEAR, UNITS, Account, Spent, TaskCost, amount
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.finder import Finder
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.lines import Line, Span, one_line, paragraphs, spread

_HEADINGS = ("Today", "Since you left", "In all", "Context", "Tokens")
_WIDE = 110
_WIDE_CELLS = (11, 16, 11, 14, 16)
_NARROW_NAME = 11
_NARROW_CELLS = (10, 16, 10, 13)
_MOST_TASKS = 100


class _SetBudget(Form):
    WIDTH = 60

    def __init__(self, ui: ScreenContext, account: Account) -> None:
        fields = [
            Field(unit.title(), placeholder=amount(limit, unit) if limit is not None else "none")
            for unit in UNITS
            for limit in [account.limits.get(unit)]
        ]
        super().__init__(ui, f"Budget of {account.agent or 'the room'}", "set", fields)
        self._agent = account.agent

    async def submit(self) -> None:
        typed = {
            u: f.value.strip("$").replace("_", "") for u, f in zip(UNITS, self.fields, strict=True)
        }
        try:
            limits = {unit: float(text) for unit, text in typed.items() if text}
        except ValueError:
            raise RoomError("Give a plain number, such as 12.50 or 2000000.") from None
        await self.ui.do(SetBudget(limits, self._agent))


def _columns(name: Line, cells: Sequence[str], last: Line, width: int, style: str = "") -> Line:
    """Return a row of the table. A narrow one leaves out the tokens, which are the last cell."""
    is_wide = width >= _WIDE
    line = spread(name, [], 24 if is_wide else _NARROW_NAME)
    for text, size in zip(cells, _WIDE_CELLS if is_wide else _NARROW_CELLS, strict=False):
        line += spread([], [Span(text, style)], size)
    return spread(line, [*last, Span(" ")], width)


def _figure(spent: Spent | None) -> str:
    if spent is None or spent.tokens is None:
        return "-"
    return spent.shown("dollars").replace("at least ", "≥")


def _tokens(spent: Spent) -> str:
    return "unknown" if spent.tokens is None else f"{spent.tokens:,}"


def _row(item: Account | TaskCost, width: int) -> list[Line]:
    if isinstance(item, TaskCost):
        label = [Span(one_line(f"#{item.id} {item.title}"))]
        cells = ["", "", _figure(item.spent), "", _tokens(item.spent)]
        return [_columns(label, cells, [Span(item.status, "muted")], width)]
    name = [Span(item.agent or "The room", "" if item.agent else "bold")]
    cells = [_figure(spent) for spent in (item.today, item.since_left, item.spent)]
    cells += [item.context.shown() if item.context else "", _tokens(item.spent)]
    return [_columns(name, cells, _budget(item, width), width)]


def _budget(account: Account, width: int) -> Line:
    if not account.limits:
        return [Span("none", "muted")]
    unit = account.tightest
    unit = unit if unit in account.limits else next(iter(account.limits))
    style = "success"
    if account.used >= 1:
        style = "error"
    elif account.used >= NEAR:
        style = "warning"
    share = "?" if getattr(account.spent, unit) is None else f"{account.used:.0%}"
    in_full = f"{share} of {amount(account.limits[unit], unit)}"
    fits = width >= _WIDE or _NARROW_NAME + sum(_NARROW_CELLS) + len(in_full) + 3 <= width
    return [Span(in_full if fits else f"{share} used", style)]


class _Spending(Finder[Account | TaskCost]):
    """Lists the accounts and then the latest tasks, under the columns' headings."""

    def listing(
        self, draw: Callable[[str], list[Line]], width: int, height: int, empty: str
    ) -> list[Line]:
        note = paragraphs(ESTIMATE, width, "muted")
        search, line, *rows = super().listing(draw, width, height - 2 - len(note), empty)
        who, budget = [Span("Who", "muted")], [Span("Budget", "muted")]
        headings = [Span(" "), *_columns(who, _HEADINGS, budget, width - 1, "muted")]
        return [search, line, headings, *rows, [], *note]


async def show_spending(ui: ScreenContext) -> None:
    async def find(query: str) -> dict[str, Account | TaskCost]:
        named: dict[str, Account | TaskCost] = {}
        for account in await ui.do(ListSpending(wait=False)):
            named[account.agent or "the room"] = account
        for task in await ui.do(ListTaskCosts(_MOST_TASKS, wait=False)):
            named[f"#{task.id} {task.title}"] = task
        return {name: item for name, item in named.items() if query.casefold() in name.casefold()}

    async def choose(item: Account | TaskCost) -> None:
        if isinstance(item, TaskCost):
            raise RoomError("A task has no budget of its own. Choose an agent, or the room.")
        await _SetBudget(ui, item).open()

    await _Spending(
        ui, "Spending", find=find, show=_row, choose=choose, verb="set its budget",
        follows=(SpendingChanged,),
    ).open()  # fmt: skip
