"""Builds rows of styled, clickable text, and wraps, cuts and frames them.

All but the panes is drawn from these. Text in a span is only ever text: nothing parses it.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from control_room.base.text import clean, count

_REORDERING = re.compile("[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


class Span(NamedTuple):
    text: str
    style: str = ""
    """Names of the theme's styles, separated by spaces."""
    action: str = ""
    """What a click does: a key's id, or `verb:argument`."""


Line = list[Span]


def readable(text: str) -> str:
    """Return an agent's or person's text without anything that could move or reorder the screen."""
    return _REORDERING.sub("", clean(text)).expandtabs(4)


def one_line(text: str, most: int = 400) -> str:
    return " ".join(readable(text[:most]).split())


def plain(line: Iterable[Span]) -> str:
    return "".join(span.text for span in line)


def length(line: Iterable[Span]) -> int:
    return sum(cell_len(span.text) for span in line)


def restyle(line: Line, style: str = "", action: str = "") -> Line:
    """Lay a style over a line, and give an action to the parts that have none."""
    return [Span(s.text, f"{s.style} {style}", s.action or action) for s in line]


def raised(line: Line) -> Line:
    """Return a line on the background of a bar or field, where it has none of its own."""
    return [span._replace(style=f"raised {span.style}") for span in line]


def cut(line: Line, width: int) -> Line:
    """Return the line, ending in an ellipsis if it is too long."""
    if length(line) <= width:
        return line
    kept, room = [], width - 1
    for span in line if width > 0 else ():
        if (size := cell_len(span.text)) > room:
            kept.append(span._replace(text=set_cell_size(span.text, room) + "…"))
            break
        kept.append(span)
        room -= size
    return kept


def spread(left: Line, right: Line, width: int, fill: str = " ", style: str = "") -> Line:
    """Return exactly `width` cells, with one part at each end. The left one gives way."""
    right = cut(right, width)
    room = width - length(right)
    left = cut(left, room)
    return [*left, Span(fill * (room - length(left)), style), *right]


def joined(parts: Iterable[Line], gap: str = "  ", style: str = "") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [Span(gap, style), *part] if line else part
    return line


def flow(parts: Iterable[Line], width: int, gap: str = "  ") -> list[Line]:
    """Return rows that each hold as many whole parts as fit."""
    rows: list[Line] = []
    for part in filter(None, parts):
        if rows and length(rows[-1]) + len(gap) + length(part) <= width:
            rows[-1] = [*rows[-1], Span(gap), *part]
        else:
            rows.append(part)
    return rows


def _breaks(text: str, width: int) -> Iterator[tuple[int, int]]:
    """Yield where each row of a wrapped line starts and ends. No character is left out."""
    width, start = max(2, width), 0
    while True:
        end = min(len(text), start + width)
        while end > start + 1:
            excess = cell_len(text[start:end]) - width
            if excess <= 0:
                break
            end -= max(1, excess // 2)
        if end < len(text):
            space = text.rfind(" ", start, end)
            if space > start + width // 3:
                end = space + 1
        yield start, end
        if end >= len(text):
            return
        start = end


def wrap(
    line: Line, width: int, first: Sequence[Span] = (), rest: Sequence[Span] = ()
) -> list[Line]:
    """Return rows of at most `width` cells, the first after `first` and the rest after `rest`."""
    rows: list[Line] = []
    index = used = 0
    for start, end in _breaks(plain(line), width - max(length(first), length(rest))):
        row, wanted = list(rest if rows else first), end - start
        while wanted:
            span = line[index]
            piece = span.text[used : used + wanted]
            row.append(Span(piece, span.style, span.action))
            wanted -= len(piece)
            used += len(piece)
            if used == len(span.text):
                index, used = index + 1, 0
        rows.append(row)
    return rows


def paragraphs(text: str, width: int, style: str = "", indent: str = "") -> list[Line]:
    margin = [Span(indent)]
    lines = readable(text).split("\n")
    return [row for line in lines for row in wrap([Span(line, style)], width, margin, margin)]


def action_at(line: Line, x: int) -> str:
    for span in line:
        x -= cell_len(span.text)
        if x < 0:
            return span.action
    return ""


def hint(key: str, text: str, action: str = "", style: str = "key") -> Line:
    """Return a clickable label of a key and what it does."""
    label = [Span(f" {text}" if key else text, "muted", action)]
    return [Span(key, style, action), *label]


def button(key: str, text: str, action: str, style: str = "button") -> Line:
    face = [Span(f" {key}", f"{style} bold", action)] if key else []
    return [*face, Span(f" {text} ", style, action)]


class Box(NamedTuple):
    """Holds what goes in a frame, and on its top and bottom edges."""

    title: Line
    rows: list[Line]
    corner: Sequence[Span] = ()
    foot: Sequence[Span] = ()
    style: str = "border"


def frame(box: Box, width: int, height: int, *, heavy: bool) -> list[Line]:
    """Draw a frame round a box, whose rows get `width - 4` cells.

    A heavy frame shows focus where there is no colour.
    """
    across, down, *corners = list("━┃┏┓┗┛" if heavy else "─│╭╮╰╯")

    def edge(left: Sequence[Span], right: Sequence[Span], ends: list[str]) -> Line:
        a, b = ([Span(" "), *part, Span(" ")] if part else [] for part in (left, right))
        middle = spread(a, b, width - 4, across, box.style)
        return [Span(ends[0] + across, box.style), *middle, Span(across + ends[1], box.style)]

    def between_sides(row: Line) -> Line:
        return [side, gap, *spread(row, [], width - 4), gap, side]

    side, gap = Span(down, box.style), Span(" ")
    rows, empty = box.rows[: max(0, height - 2)], between_sides([])
    return [
        edge(box.title, box.corner, corners[:2]),
        *map(between_sides, rows),
        *(empty.copy() for _ in range(height - 2 - len(rows))),
        edge((), box.foot, corners[2:]),
    ]


def rule(width: int) -> Line:
    """Return a horizontal line."""
    return [Span("─" * width, "border")]


def out_of_view(above: int, below: int) -> Line:
    """Return a note of how many lines lie above and below, or nothing if none do."""
    parts = [
        f"{arrow} {count(n, 'more line')}" for arrow, n in (("↑", above), ("↓", below)) if n > 0
    ]
    return [Span("  ".join(parts), "warning bold")] if parts else []


def clock(moment: float) -> str:
    """Return the time of day, or the date for what is not from the last twenty hours."""
    form = "%H:%M" if time.time() - moment < 20 * 3600 else "%b %d"
    return time.strftime(form, time.localtime(moment))


def age(seconds: float) -> tuple[str, float]:
    """Return how long something has waited, and in how many seconds that text changes."""
    seconds = max(0.0, seconds)
    if seconds < 10:
        return "just now", 10 - seconds
    if seconds < 60:
        return f"{seconds // 10 * 10:.0f}s", 10 - seconds % 10
    unit, name = (60, "m") if seconds < 3600 else (3600, "h")
    return f"{seconds // unit:.0f}{name}", unit - seconds % unit
