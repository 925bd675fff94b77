"""Limits how much of a request becomes rows, and says what was left out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from control_room.base.text import count
from control_room.cards.styled import Row

T = TypeVar("T")

MOST_CHARACTERS = 400_000
MOST_LINES = 10_000


class SizeLimit:
    """Counts what one card has shown.

    Each text may take half of what is left, so a long one cannot crowd out the next.
    """

    def __init__(self) -> None:
        self._exceeded = False
        self._characters = MOST_CHARACTERS
        self._lines = MOST_LINES

    def rows(self, text: str, to_rows: Callable[[str], list[Row]]) -> list[Row]:
        """Return the rows for as much of a text as is allowed, and then how much is missing."""
        start = text[: self._characters // 2]
        most_lines = max(1, self._lines // 2)
        shown = "\n".join(start.split("\n", most_lines)[:most_lines])
        self._characters -= len(shown)
        self._lines -= shown.count("\n") + 1
        return to_rows(shown) + self._missing(len(text) - len(shown), "more character")

    def each(self, items: Collection[T], noun: str, rows: list[Row]) -> Iterator[T]:
        """Yield items until the limit is reached, and then add to `rows` how many are missing."""
        for number, item in enumerate(items):
            if self._lines <= 0:
                rows += self._missing(len(items) - number, f"more {noun}")
                return
            yield item

    def warning(self) -> list[Row]:
        """Return the rows that head a card from which something is missing."""
        text = (
            "⚠ This is too long to show whole. Approving also allows what is not shown. "
            "`control-room pending` prints all of it, and `control-room audit` once it is decided."
        )
        return [Row([(text, "warning bold")])] if self._exceeded else []

    def _missing(self, number: int, noun: str) -> list[Row]:
        if not number:
            return []
        self._exceeded = True
        return [Row([(f"⋯ {count(number, noun)} not shown", "warning bold")])]
