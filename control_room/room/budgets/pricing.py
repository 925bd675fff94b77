"""Puts a price on stored tokens. No I/O."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from control_room.config.spending import Price
from control_room.model.spending import Charge, Spent, Tokens

SIZE_STEPS = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
"""The sizes of request above which some model costs more. Tokens are stored by these steps."""


class Rates(Struct, frozen=True, array_like=True):
    """Holds the dollars for a million tokens of each kind."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    first_day: str = ""
    above: int = 0
    """They apply to requests that take more tokens than this."""

    def cost(self, tokens: Tokens) -> float:
        return (
            tokens.input * self.input
            + tokens.cache_read * self.cache_read
            + tokens.cache_write * self.cache_write
            + tokens.output * self.output
        ) / 1e6


class ListPrice(Struct, frozen=True):
    """Holds what genai-prices says of one model."""

    rates: tuple[Rates, ...]
    """By first day, and within a day by size. The last one that applies is the price."""
    context_window: int | None = None


def size_step(size: int) -> int:
    """Return the highest step that a request of this many input tokens is above."""
    return max((step for step in SIZE_STEPS if size > step), default=0)


def priced(
    charge: Charge, own: Mapping[str, Price], listed: Mapping[str, ListPrice | None]
) -> Spent:
    """Return what a charge cost: by its CLI's own figure, or else `prices:`, or else the list."""
    tokens = charge.tokens.total
    if charge.group.reported:
        return Spent(tokens=tokens, dollars=charge.dollars)
    rates = _rates(charge, own, listed)
    if rates is None:
        return Spent(tokens=tokens, unpriced=tokens)
    return Spent(tokens=tokens, dollars=rates.cost(charge.tokens))


def _rates(
    charge: Charge, own: Mapping[str, Price], listed: Mapping[str, ListPrice | None]
) -> Rates | None:
    group = charge.group
    for name in (group.model, group.setting, group.cli):
        if name in own:
            price = own[name]
            read = price.input if price.cache_read is None else price.cache_read
            written = price.input if price.cache_write is None else price.cache_write
            return Rates(price.input, read, written, price.output)
    list_price = listed.get(group.model)
    for rates in reversed(list_price.rates if list_price else ()):
        if rates.first_day <= group.day and rates.above <= group.above:
            return rates
    return None
