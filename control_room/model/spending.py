"""Adds up tokens and dollars, and compares them with a budget. No I/O."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from control_room.model.turns import Usage

Unit = Literal["dollars", "tokens"]
UNITS: tuple[Unit, ...] = ("dollars", "tokens")
NEAR = 0.8


class Spent(Struct, frozen=True, kw_only=True):
    """Holds the tokens and dollars that were spent. None means unknown, not zero."""

    tokens: int | None = None
    dollars: float | None = None
    unpriced: int = 0
    """How many of the tokens have no known price, so that `dollars` is only a part."""

    def __add__(self, other: Spent) -> Spent:
        tokens = [n for n in (self.tokens, other.tokens) if n is not None]
        dollars = [n for n in (self.dollars, other.dollars) if n is not None]
        return Spent(
            tokens=sum(tokens) if tokens else None,
            dollars=round(sum(dollars), 9) if dollars else None,
            unpriced=self.unpriced + other.unpriced,
        )

    def shown(self, unit: Unit) -> str:
        at_least = unit == "dollars" and self.dollars is not None and self.unpriced
        return ("at least " if at_least else "") + amount(getattr(self, unit), unit)


class Account(Struct, frozen=True, kw_only=True):
    """An agent's spending, or with no name the room's."""

    agent: str | None
    spent: Spent
    limits: dict[Unit, float]

    def share(self, unit: Unit) -> float:
        """Return the fraction of the limit that is spent in one unit."""
        spent, limit = getattr(self.spent, unit), self.limits.get(unit)
        return 0 if spent is None or limit is None else spent / limit if limit else 1

    @property
    def tightest(self) -> Unit:
        """Return the unit whose limit is nearest."""
        return max(UNITS, key=self.share)

    @property
    def used(self) -> float:
        return self.share(self.tightest)

    def describe(self) -> str:
        unit = self.tightest
        whose = self.agent or "The room"
        return (
            f"{whose} has used {self.spent.shown(unit)} of {amount(self.limits.get(unit), unit)}."
        )


def spent_of(usage: Usage | None, price: tuple[float, float] | None) -> Spent:
    """Return what some usage cost. The CLI's own figure wins over a price per million tokens."""
    if usage is None or usage == Usage():
        return Spent()
    taken, given, dollars = usage.input_tokens or 0, usage.output_tokens or 0, usage.total_cost_usd
    if dollars is None and price:
        dollars = (taken * price[0] + given * price[1]) / 1e6
    return Spent(
        tokens=taken + given, dollars=dollars, unpriced=(taken + given) * (dollars is None)
    )


def total(parts: Iterable[Spent]) -> Spent:
    return sum(parts, Spent())


def amount(number: float | None, unit: Unit) -> str:
    if number is None:
        return "unknown"
    if unit == "tokens":
        return f"{number:,.0f} tokens"
    return f"${number:,.2f}" if number >= 0.1 or not number else f"${number:.4f}"
