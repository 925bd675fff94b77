"""Adds up tokens and dollars, and compares them with a budget. No I/O."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from control_room.model.turns import Usage, in_dollars

Unit = Literal["dollars", "tokens"]
UNITS: tuple[Unit, ...] = ("dollars", "tokens")
NEAR = 0.8
ESTIMATE = "Dollars are an estimate at list prices. A subscription pays otherwise."


class Tokens(Struct, frozen=True):
    """Counts tokens by kind. No token is of two kinds, and thinking is output."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: Tokens) -> Tokens:
        return Tokens(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def total(self) -> int:
        return sum(astuple(self))

    def beyond(self, other: Tokens) -> Tokens:
        """Return how many more of each kind there are here than in `other`."""
        return Tokens(*(max(0, a - b) for a, b in zip(astuple(self), astuple(other), strict=True)))

    def usage(self) -> Usage:
        """Return the two totals that threads and budgets use, which are unknown if both are 0."""
        if not self:
            return Usage()
        taken = self.input + self.cache_read + self.cache_write
        return Usage(input_tokens=taken, output_tokens=self.output)


class ChargeGroup(Struct, frozen=True):
    """Says whose some tokens are, and all that their price depends on."""

    period: int
    """How often the room had started afresh."""
    day: str
    agent: str
    model: str
    """As the CLI's record names it."""
    setting: str
    """The agent's `model` setting."""
    cli: str
    above: int = 0
    """The step of size that each of the requests was above."""
    reported: bool = False
    """Whether the CLI has said what they cost."""


class Charge(Struct, frozen=True):
    """Holds the tokens of one request, or of several of one group. It is priced when shown."""

    group: ChargeGroup
    tokens: Tokens
    time: float
    task: str | None = None
    dollars: float = 0.0
    """The CLI's own figure, if the group is `reported`."""

    def __add__(self, other: Charge) -> Charge:
        tokens, dollars = self.tokens + other.tokens, self.dollars + other.dollars
        return replace(other, tokens=tokens, dollars=dollars)


class ContextUse(Struct, frozen=True, kw_only=True):
    """Says how full an agent's context was at its latest request."""

    tokens: int
    window: int | None = None
    model: str | None = None

    def shown(self) -> str:
        if self.window:
            return f"{self.tokens / self.window:.0%} of {_short(self.window)}"
        return f"{_short(self.tokens)} tokens"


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
        if unit == "dollars" and self.dollars is not None and self.unpriced > 0:
            return f"at least {in_dollars(round(self.dollars, 2))}"
        return amount(getattr(self, unit), unit)

    def brief(self) -> str:
        """Return the dollars, or the tokens if none has a price, or `-` if nothing was counted."""
        if self.dollars is not None:
            return self.shown("dollars")
        return self.shown("tokens") if self.tokens else "-"


class TaskCost(Struct, frozen=True, kw_only=True):
    """Holds all that was spent on one task."""

    id: str
    title: str
    owner: str | None
    status: str
    spent: Spent


class Account(Struct, frozen=True, kw_only=True):
    """An agent's spending, or with no name the room's."""

    agent: str | None
    spent: Spent
    limits: dict[Unit, float]
    today: Spent = Spent()
    since_left: Spent | None = None
    """What was spent since the operator last left. Only the `spending` action fills it in."""
    context: ContextUse | None = None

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


def day_of(moment: float) -> str:
    """Return the local date of a moment, as in 2026-03-01."""
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def _short(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens / 1e6:.2g}M"
    return f"{tokens / 1000:.0f}k" if tokens >= 1000 else str(tokens)


def total(parts: Iterable[Spent]) -> Spent:
    return sum(parts, Spent())


def amount(number: float | None, unit: Unit) -> str:
    if number is None:
        return "unknown"
    if unit == "tokens":
        return f"{number:,.0f} tokens"
    return in_dollars(number)
