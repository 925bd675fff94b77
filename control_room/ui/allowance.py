"""How much of a request one card lays out, and the warnings for what is left over."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from control_room.ui.lines import Line, Span, count, wrap

T = TypeVar("T")

MOST_CHARACTERS = 400_000
MOST_LINES = 10_000


class Allowance:
    """Each text may take half of what is left, so a long one cannot crowd out the next."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.exceeded = False
        self._characters, self._lines = MOST_CHARACTERS, MOST_LINES

    def rows(self, text: str, lay_out: Callable[[str], list[Line]]) -> list[Line]:
        """Lay out as much of a text as is allowed, and then say how much is missing."""
        start = text[: self._characters // 2]
        most_lines = max(1, self._lines // 2)
        shown = "\n".join(start.split("\n", most_lines)[:most_lines])
        self._characters -= len(shown)
        self._lines -= shown.count("\n") + 1
        return lay_out(shown) + self._missing(len(text) - len(shown), "more character")

    def each(self, items: Collection[T], noun: str, rows: list[Line]) -> Iterator[T]:
        """Yield items until the allowance is spent, and then add to `rows` how many are missing."""
        for number, item in enumerate(items):
            if self._lines <= 0:
                rows += self._missing(len(items) - number, f"more {noun}")
                return
            yield item

    def warning(self) -> list[Line]:
        """Return the rows that head a card from which something is missing."""
        text = (
            "⚠ This is too long to show whole. Approving also allows what is not shown. "
            "`control-room pending` prints all of it, and `control-room audit` once it is decided."
        )
        return wrap([Span(text, "warning bold")], self.width) if self.exceeded else []

    def _missing(self, number: int, noun: str) -> list[Line]:
        if not number:
            return []
        self.exceeded = True
        return wrap([Span(f"⋯ {count(number, noun)} not shown", "warning bold")], self.width)
