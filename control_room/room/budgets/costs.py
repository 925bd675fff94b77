"""Answers what was spent in a stretch of time, and on each task, from the stored charges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from control_room.model.spending import Charge, Spent, TaskCost
from control_room.model.tasks import Task
from control_room.room.budgets.tracker import BudgetTracker
from control_room.store import charges
from control_room.store.store import Store

_LONGEST_WAIT = 4.0


@dataclass
class Costs:
    """Prices stored charges at the present prices."""

    store: Store
    budgets: BudgetTracker
    find_task: Callable[[str], Task | None]

    async def wait_for_prices(self) -> None:
        """Wait for prices that are being looked up, but not so long that the room seems frozen."""
        await self.budgets.prices_settled(_LONGEST_WAIT)

    async def by_agent(self, since: float) -> dict[str, Spent]:
        """Return what each agent has spent from a moment on."""
        found = await self.store.read(partial(charges.since, moment=since))
        return self._add_up(found, lambda charge: charge.group.agent)

    async def of_tasks(self, ids: Sequence[str]) -> list[TaskCost]:
        """Return all that was spent on each of some tasks, in the order given."""
        found = await self.store.read(partial(charges.of_tasks, ids=ids))
        spent = self._add_up(found, lambda charge: charge.task or "")
        return [
            TaskCost(
                id=task.id,
                title=task.title,
                owner=task.owner,
                status=task.status,
                spent=spent.get(task.id, Spent()),
            )
            for task in filter(None, map(self.find_task, ids))
        ]

    async def of_latest_tasks(self, limit: int) -> list[TaskCost]:
        """Return the costs of the tasks that were worked on last, the latest first. 0 is all."""
        return await self.of_tasks(
            await self.store.read(partial(charges.latest_tasks, limit=limit))
        )

    def _add_up(self, found: Iterable[Charge], key: Callable[[Charge], str]) -> dict[str, Spent]:
        sums: dict[str, Spent] = defaultdict(Spent)
        for charge in found:
            sums[key(charge)] += self.budgets.price(charge)
        return dict(sums)
