"""Adds up the charges of each agent, in all and for each day, and prices them again on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from control_room.model.spending import Charge, ChargeGroup, Spent, total


class ChargeTotals:
    """Holds sums of tokens, so that reading an account costs the same after any history."""

    def __init__(self, price: Callable[[Charge], Spent], period: int) -> None:
        self._price = price
        self._period = period
        self._sums: dict[ChargeGroup, Charge] = {}
        self._in_all: dict[str, Spent] = {}
        self._by_day: dict[str, dict[str, Spent]] = {}

    def add(self, charges: Iterable[Charge]) -> None:
        for charge in charges:
            before = self._sums.get(charge.group)
            self._sums[charge.group] = before + charge if before else charge
            self._count(charge)

    def price_again(self) -> None:
        """Apply the present prices to everything that was ever charged."""
        self._in_all, self._by_day = {}, {}
        for charge in self._sums.values():
            self._count(charge)

    def agents(self) -> list[str]:
        """Return who has been charged since the room last started afresh."""
        return list(self._in_all)

    def in_all(self, agent: str) -> Spent:
        """Return what an agent has spent since the room last started afresh."""
        return self._in_all.get(agent, Spent())

    def on_day(self, day: str, agent: str | None) -> Spent:
        """Return what an agent, or with None the room, spent on a day."""
        by_agent = self._by_day.get(day, {})
        return total(by_agent.values()) if agent is None else by_agent.get(agent, Spent())

    def _count(self, charge: Charge) -> None:
        group, spent = charge.group, self._price(charge)
        day = self._by_day.setdefault(group.day, {})
        day[group.agent] = day.get(group.agent, Spent()) + spent
        if group.period == self._period:
            self._in_all[group.agent] = self.in_all(group.agent) + spent
