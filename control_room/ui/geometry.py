"""Computes the rectangle of each part of the screen from sizes alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from control_room.config.settings import Layout

SMALLEST_PANE = (46, 12)
"""With its border. Panes that would be smaller go on another page."""
SMALLEST_DRAGGED = (16, 4)
NARROWEST_SIDE = 34
NARROW = 110
"""Below this width the side panels take the panes' place, and only on demand."""
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}

Cuts = Mapping[str, Sequence[float]]
"""For each split that was moved, where its dividers are, as fractions of its length."""


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def span(self, axis: int) -> range:
        """Return the columns (axis 0) or rows (axis 1) that this covers."""
        return range(self[axis], self[axis] + self[axis + 2])

    def holds(self, x: int, y: int) -> bool:
        return x in self.span(0) and y in self.span(1)


class Divider(NamedTuple):
    """Marks the border between two parts of a split. It moves along `axis`."""

    split: str
    axis: int
    area: Rect
    edges: tuple[int, ...]
    number: int

    @property
    def at(self) -> int:
        return self.edges[self.number]

    def touches(self, x: int, y: int) -> bool:
        along, across = (y, x) if self.axis else (x, y)
        return along in (self.at - 1, self.at) and across in self.area.span(1 - self.axis)

    def moved(self, to: int) -> list[float]:
        """Return the split's cuts, with this one as near to `to` as its neighbours allow."""
        edges, least = list(self.edges), SMALLEST_DRAGGED[self.axis]
        low, high = edges[self.number - 1] + least, edges[self.number + 1] - least
        if low <= high:
            edges[self.number] = max(low, min(to, high))
        return [(edge - edges[0]) / (edges[-1] - edges[0]) for edge in edges[1:-1]]


class Tiling(NamedTuple):
    panes: list[Rect]
    dividers: list[Divider]


def side_width(columns: int, chosen: int | None) -> int:
    width = chosen or max(44, min(60, columns * 28 // 100))
    return max(NARROWEST_SIDE, min(width, columns - SMALLEST_PANE[0]))


def pages(layout: Layout, names: Sequence[str], area: Rect, main: str = "") -> list[list[str]]:
    """Return the panes of each page, shared out evenly.

    The main pane leads every page of its layout.
    """
    across, down = _capacity(area)
    names, lead = list(names), []
    size = 1 if layout == "single" else across * down
    if layout == "main" and across > 1 and len(names) > 1:
        lead, size = [names.pop(names.index(main) if main in names else 0)], down
    number = max(1, _ceil(len(names), size))
    ends = [_ceil(len(names) * page, number) for page in range(number + 1)]
    return [lead + names[start:end] for start, end in pairwise(ends)]


def tile(layout: Layout, count: int, area: Rect, cuts: Cuts) -> Tiling:
    """Cover the area with one page's panes."""
    tiling = Tiling([], [])

    def split(name: str, rect: Rect, axis: int, parts: int, *default: float) -> list[Rect]:
        name = f"{name}/{parts}"
        edges = _edges(rect.span(axis), parts, cuts.get(name, default), SMALLEST_DRAGGED[axis])
        tiling.dividers.extend(Divider(name, axis, rect, edges, n) for n in range(1, parts))
        return [
            rect._replace(y=a, height=b - a) if axis else rect._replace(x=a, width=b - a)
            for a, b in pairwise(edges)
        ]

    if layout == "main" and count > 1 and _capacity(area)[0] > 1:
        main, stack = split("main", area, 0, 2, 0.6)
        tiling.panes.extend([main, *split("stack", stack, 1, count - 1)])
    elif count:
        columns = _columns(count, area)
        for row, rect in enumerate(split("rows", area, 1, _ceil(count, columns))):
            tiling.panes.extend(split(f"row{row}", rect, 0, min(columns, count - row * columns)))
    return tiling


def neighbour(panes: Sequence[Rect], index: int, direction: str) -> int | None:
    """Return the pane that shares the longest edge with this one on that side."""
    dx, dy = DIRECTIONS[direction]
    axis, own = abs(dy), panes[index]
    beyond = own.span(axis).stop if dx + dy > 0 else own[axis] - 1
    shared = {
        other: len(set(rect.span(1 - axis)) & set(own.span(1 - axis)))
        for other, rect in enumerate(panes)
        if beyond in rect.span(axis)
    }
    return max(shared, key=shared.__getitem__, default=None)


def divider_of(tiling: Tiling, index: int, axis: int) -> Divider | None:
    """Return the divider after a pane, or else the one before it."""
    pane = tiling.panes[index]
    for x, y in ((pane.x + pane.width - 1, pane.y + pane.height - 1), (pane.x, pane.y)):
        for divider in tiling.dividers:
            if divider.axis == axis and divider.touches(x, y):
                return divider
    return None


def _capacity(area: Rect) -> tuple[int, int]:
    return max(1, area.width // SMALLEST_PANE[0]), max(1, area.height // SMALLEST_PANE[1])


def _columns(count: int, area: Rect) -> int:
    """Return the number of columns that brings a pane nearest to the shape of a terminal."""
    across, down = _capacity(area)

    def merit(columns: int) -> tuple[bool, float]:
        rows = _ceil(count, columns)
        fits = columns <= across and rows <= down
        return fits, min(area.width / columns / 66, area.height / rows / 24)

    return max(range(1, count + 1), key=merit)


def _edges(span: range, parts: int, cuts: Sequence[float], least: int) -> tuple[int, ...]:
    """Follow the cuts, unless they do not suit this size."""
    edges = tuple(span.start + round(len(span) * cut) for cut in (0, *cuts, 1))
    if len(edges) == parts + 1 and all(b - a >= least for a, b in pairwise(edges)):
        return edges
    return tuple(span.start + len(span) * part // parts for part in range(parts + 1))


def _ceil(a: int, b: int) -> int:
    return -(-a // b)
