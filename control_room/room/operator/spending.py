"""Handles the actions on spending and budgets."""

from __future__ import annotations

from dataclasses import dataclass

from control_room.actions.subjects.spending import ListSpending, SetBudget
from control_room.model.spending import Account
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles


@dataclass
class SpendingHandlers:
    budgets: BudgetTracker

    @handles(ListSpending)
    async def list_spending(self, action: ListSpending, actor: Actor) -> list[Account]:
        return self.budgets.accounts()

    @handles(SetBudget)
    async def set_budget(self, action: SetBudget, actor: Actor) -> list[Account]:
        for unit, limit in action.limits.items():
            await self.budgets.set_limit(action.agent, unit, limit)
        return self.budgets.accounts()
