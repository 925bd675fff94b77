"""Shows what the room and each agent have used, and sets their budgets."""

from __future__ import annotations

from control_room.actions.subjects.spending import SetBudget
from control_room.base.errors import RoomError
from control_room.model.events import SpendingChanged
from control_room.model.spending import NEAR, UNITS, Account, amount
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.finder import Finder
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.lines import Line, Span, spread

_BAR = 16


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


def _row(account: Account, width: int) -> list[Line]:
    spent = account.spent
    name = Span(f"{account.agent or 'The room':16} ", "" if account.agent else "bold")
    left = [name, Span(f"{spent.shown('tokens'):>18}  {spent.shown('dollars')}")]
    if not account.limits:
        return [spread(left, [Span("no budget ", "muted")], width)]
    unit = account.tightest
    filled = min(_BAR, round(account.used * _BAR))
    unit = unit if unit in account.limits else next(iter(account.limits))
    style = "success"
    if account.used >= 1:
        style = "error"
    elif account.used >= NEAR:
        style = "warning"
    share = "?" if getattr(spent, unit) is None else f"{account.used:.0%}"
    text = f" {share} of {amount(account.limits[unit], unit)} "
    if width <= 90:
        return [spread(left, [Span(text, style)], width)]
    bar = [Span("━" * filled, style), Span("─" * (_BAR - filled), "border")]
    return [spread(left, [*bar, Span(text.rjust(26), style)], width)]


async def show_spending(ui: ScreenContext) -> None:
    async def find(query: str) -> dict[str, Account]:
        named = {account.agent or "the room": account for account in ui.room.accounts()}
        return {name: a for name, a in named.items() if query.casefold() in name.casefold()}

    async def choose(account: Account) -> None:
        await _SetBudget(ui, account).open()

    await Finder(
        ui, "Spending", find=find, show=_row, choose=choose, verb="set its budget",
        follows=(SpendingChanged,),
    ).open()  # fmt: skip
