"""Defines the `budget:` and `prices:` sections."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]


class Budget(Struct, frozen=True, kw_only=True, omit_defaults=True):
    dollars: Dollars | None = None
    """The limit in dollars."""
    tokens: Annotated[int, Meta(ge=0, le=10**15)] | None = None
    """The limit in tokens."""


class Price(Struct, frozen=True, kw_only=True, omit_defaults=True):
    input: Dollars
    """Dollars for a million tokens of input."""
    output: Dollars
    """Dollars for a million tokens of output."""
    cache_read: Dollars | None = None
    """Dollars for a million tokens that are read from the cache. By default, as for input."""
    cache_write: Dollars | None = None
    """Dollars for a million tokens that are written to the cache. By default, as for input."""
