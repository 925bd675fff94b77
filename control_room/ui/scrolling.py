"""Tracks which part of a long text or list is in view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from control_room.ui.lines import Line, Span, out_of_view, restyle, spread

FAR = 1 << 30
_NEAR = 200


def step(id: str | None, page: int) -> int:
    """Return how far the panel key with this id moves, or 0 if it is no such key."""
    steps = {"up": -1, "down": 1, "page_up": -page, "page_down": page, "top": -FAR, "bottom": FAR}
    return steps.get((id or "").removeprefix("panel."), 0)


def near(index: int, total: int) -> list[str]:
    """Return the items of a long numbered list that a menu may show while `index` is chosen."""
    first = max(0, index - _NEAR) // _NEAR * _NEAR
    return [str(number) for number in range(first, min(total, first + 3 * _NEAR))]


class Page:
    """Holds a scroll position in rows of text."""

    def __init__(self) -> None:
        self.top = 0
        self.height = 1

    def show(self, rows: list[Line], height: int) -> tuple[list[Line], Line]:
        """Return the rows in view, and a note of how many are not."""
        self.height = height = max(1, height)
        self.top = top = max(0, min(self.top, len(rows) - height))
        return rows[top : top + height], out_of_view(top, len(rows) - top - height)

    def reveal(self, start: int, end: int) -> None:
        """Move as little as brings these rows into view, or the first of them."""
        self.top = min(start, max(self.top, end - self.height))


class Menu:
    """Holds a selection among items of any height. Only those in view are ever drawn."""

    def __init__(self, *, follow: bool = False, verb: str = "open") -> None:
        self.chosen: str | None = None
        """None is the first item, or the newest of a list that is followed."""
        self._follow = follow
        self._verb = verb
        self._top = 0

    def index(self, items: Sequence[str]) -> int:
        if self.chosen in items:
            return items.index(self.chosen)
        return len(items) - 1 if self._follow and self.chosen is None else 0

    def selected(self, items: Sequence[str]) -> str | None:
        return items[self.index(items)] if items else None

    def move(self, items: Sequence[str], by: int) -> None:
        if items:
            index = max(0, min(self.index(items) + by, len(items) - 1))
            self.chosen = None if self._follow and index == len(items) - 1 else items[index]

    def show(
        self,
        items: Sequence[str],
        draw: Callable[[str], list[Line]],
        size: tuple[int, int],
        *,
        marked: bool,
    ) -> list[Line]:
        """Return the rows in view, each with a cell for the marker.

        A click on it is `VERB:ITEM`.
        """
        if not items:
            return []
        width, height = size
        selected = self.index(items)

        @cache
        def rows(index: int) -> list[Line]:
            on = marked and index == selected
            mark = Span("▌", "accent") if on else Span(" ")
            style, action = "selected" if on else "", f"{self._verb}:{items[index]}"
            return [
                restyle(spread([mark, *r], [], width), style, action) for r in draw(items[index])
            ]

        top, used = selected, len(rows(selected))
        while top > self._top and used + len(rows(top - 1)) <= height:
            top -= 1
            used += len(rows(top))
        self._top = top
        shown: list[Line] = []
        for index in range(top, len(items)):
            if len(shown) >= height:
                break
            shown += rows(index)
        while len(shown) < height and top > 0:
            top -= 1
            shown = (rows(top) + shown)[-height:]
        return shown[:height]
