"""Finds where the rows of an edited text start.

After an edit, only the rows near it are wrapped anew.

A row ends with its newline, if it has one. The list ends with one more entry, as if the text did.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import accumulate

from rich.cells import cell_len

from control_room.base.text import visible

_LOOK_BACK = 2
"""Where a row ends can depend on the text of this many rows after it."""


def row_starts(text: str, width: int) -> list[int]:
    starts = [0]
    while starts[-1] <= len(text):
        starts.append(_next_row(text, starts[-1], width))
    return starts


def rewrap(starts: list[int], text: str, width: int, start: int, end: int) -> list[int]:
    """Return the row starts of `text`, given those from before `start` to `end` was replaced."""
    growth = len(text) + 1 - starts[-1]
    fresh = starts[: max(1, bisect_right(starts, start) - _LOOK_BACK)]
    while True:
        fresh.append(_next_row(text, fresh[-1], width))
        before = fresh[-1] - growth
        old = bisect_left(starts, before)
        if before > end and starts[old] == before:  # From here on, the rows are as they were.
            return fresh + [at + growth for at in starts[old + 1 :]]


def _next_row(text: str, start: int, width: int) -> int:
    line, newline, _ = text[start : start + 2 * width].partition("\n")
    if line.isascii() and line.isprintable():
        fits = min(len(line), width)
    else:
        fits = bisect_right(list(accumulate(map(shown_width, line))), width)
    if fits == len(line) and (newline or start + fits == len(text)):
        return start + fits + 1
    space = line.rfind(" ", 0, fits)
    return start + (space + 1 if space > width // 3 else fits)


@lru_cache(maxsize=1024)
def shown_width(char: str) -> int:
    """Return how many cells a character takes, spelled out if it is invisible."""
    return cell_len(visible(char))
