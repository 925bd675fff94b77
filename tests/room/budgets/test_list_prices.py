"""The rates that the room keeps give the same dollars as genai-prices itself."""

from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price, data_snapshot
from genai_prices.types import TieredPrices

from control_room.model.spending import Charge, ChargeGroup, Tokens
from control_room.room.budgets.lookup import list_price
from control_room.room.budgets.pricing import SIZE_STEPS, priced, size_step


def test_every_listed_tier_starts_at_a_step_by_which_tokens_are_stored():
    models = [model for maker in data_snapshot.get_snapshot().providers for model in maker.models]
    prices = [model.get_prices(datetime.now(UTC)) for model in models]
    tiered = [p for price in prices for p in vars(price).values() if isinstance(p, TieredPrices)]
    starts = {tier.start for price in tiered for tier in price.tiers}
    assert 200_000 in starts
    assert starts <= set(SIZE_STEPS)


@pytest.mark.parametrize("model", ["claude-opus-4-6", "gpt-5.4", "gemini-2.5-pro", "grok-4"])
def test_the_kept_rates_agree_with_the_library_on_any_day_and_at_any_size(model):
    listed = {model: list_price(model)}
    for day in ("2025-06-01", "2026-06-01", "2026-12-15"):
        for size in (9000, 200_000, 200_001, 272_000, 272_001, 900_000):
            usage = Usage(
                input_tokens=size, cache_read_tokens=5000, cache_write_tokens=700, output_tokens=90
            )
            moment = datetime.fromisoformat(f"{day}T12:00Z")
            wanted = calc_price(usage, model, genai_request_timestamp=moment).total_price
            group = ChargeGroup(0, day, "Ann", model, "", "claude", size_step(size))
            charge = Charge(group, Tokens(size - 5700, 5000, 700, 90), 0)
            assert priced(charge, {}, listed).dollars == pytest.approx(float(wanted))


def test_a_resellers_name_is_known_and_an_invented_one_is_not():
    assert list_price("us.anthropic.claude-sonnet-4-5-20250929-v1:0").rates
    assert list_price("home-made") is None
