"""Prints the list prices of the models that are named as arguments, as JSON.

It runs as a program of its own, since importing genai-prices takes a second and about 100 MB. It
reads only the prices that come with that package, and never the network.
"""

from __future__ import annotations

import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal

import msgspec
from genai_prices import Usage, calc_price
from genai_prices.types import ModelInfo, StartDateConstraint, TieredPrices

from control_room.room.budgets.pricing import SIZE_STEPS, ListPrice, Rates

_PROVIDERS = (None, "aws", "openrouter")
"""None finds the model's maker. The others have names of their own for the same models."""


def list_price(name: str) -> ListPrice | None:
    """Return a model's list price, or None if genai-prices does not know the model."""
    for provider in _PROVIDERS:
        try:
            model = calc_price(Usage(), name, provider_id=provider).model
        except LookupError:
            continue
        rates = [rates for day in _first_days(model) for rates in _rates_on(model, day)]
        return ListPrice(tuple(rates), model.context_window)
    return None


def _first_days(model: ModelInfo) -> list[date]:
    """Return the days on which the model's prices changed, after one that stands for always."""
    dated = model.prices if isinstance(model.prices, list) else []
    conditions = [price.constraint for price in dated]
    days = [each.start_date for each in conditions if isinstance(each, StartDateConstraint)]
    return [date(1970, 1, 1), *sorted(days)]


def _rates_on(model: ModelInfo, day: date) -> list[Rates]:
    """Return a day's rates for each size of request. Discounts by time of day are left out."""
    price = model.get_prices(datetime.combine(day, time(12), UTC))
    if price.input_mtok is None:
        return []
    kinds = (price.input_mtok, price.cache_read_mtok, price.cache_write_mtok)
    listed = [price.input_mtok if kind is None else kind for kind in kinds]
    listed.append(price.output_mtok or Decimal(0))
    found = []
    for size in SIZE_STEPS:
        taken, read, written, given = (_for_size(each, size) for each in listed)
        found.append(Rates(taken, read, written, given, day.isoformat(), size))
    return found


def _for_size(price: Decimal | TieredPrices, size: int) -> float:
    if isinstance(price, Decimal):
        return float(price)
    reached = [tier.price for tier in price.tiers if tier.start <= size]
    return float(reached[-1] if reached else price.base)


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode({name: list_price(name) for name in sys.argv[1:]}))
