"""Handles the actions on spending and budgets."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import replace

from control_room.actions.subjects.spending import ListSpending, ListTaskCosts, SetBudget
from control_room.model.spending import Account, Spent, TaskCost, total
from control_room.room.budgets.costs import Costs
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.history.absence import Absence
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles


@dataclass
class SpendingHandlers:
    budgets: BudgetTracker
    costs: Costs
    absence: Absence

    @handles(ListSpending)
    async def list_spending(self, action: ListSpending, actor: Actor) -> list[Account]:
        if action.wait:
            await self.costs.wait_for_prices()
        return await self._accounts()

    @handles(ListTaskCosts)
    async def list_task_costs(self, action: ListTaskCosts, actor: Actor) -> list[TaskCost]:
        if action.wait:
            await self.costs.wait_for_prices()
        return await self.costs.of_latest_tasks(action.limit)

    @handles(SetBudget)
    async def set_budget(self, action: SetBudget, actor: Actor) -> list[Account]:
        for unit, limit in action.limits.items():
            await self.budgets.set_limit(action.agent, unit, limit)
        return await self._accounts()

    async def _accounts(self) -> list[Account]:
        recent = await self.costs.by_agent(self.absence.since)
        room, *agents = self.budgets.accounts()
        own = [replace(each, since_left=recent.get(each.agent or "", Spent())) for each in agents]
        return [replace(room, since_left=total(recent.values())), *own]
