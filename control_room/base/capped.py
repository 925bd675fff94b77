"""Keeps a dictionary from growing without limit."""

from __future__ import annotations

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def drop_oldest(entries: dict[K, V], limit: int) -> list[V]:
    """Remove the first-inserted entries until at most `limit` remain, and return their values."""
    dropped = []
    while len(entries) > limit:
        dropped.append(entries.pop(next(iter(entries))))
    return dropped
