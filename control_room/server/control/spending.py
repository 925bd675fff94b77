"""The operations on spending."""

from __future__ import annotations

from control_room.model.spending import Unit
from control_room.server.control.operations import Call, Operation


class Spending(Operation):
    for_operator = False

    async def run(self, call: Call) -> object:
        return call.operator.accounts()


class Budget(Operation):
    limits: dict[Unit, float]
    agent: str | None = None

    async def run(self, call: Call) -> object:
        for unit, limit in self.limits.items():
            await call.operator.set_budget(self.agent, unit, limit)
        return call.operator.accounts()


class Interrupt(Operation):
    async def run(self, call: Call) -> object:
        return await call.operator.interrupt_all()
