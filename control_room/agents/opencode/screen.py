"""Reads OpenCode's screen. No I/O."""

from __future__ import annotations

import re

_BOTTOM_EDGE = re.compile("╹▀+")
_PLACEHOLDER = "Ask anything…"


def has_empty_input(screen: str) -> bool:
    """Return whether the input box shows, with nothing typed in it.

    From its bottom edge up, an empty box has the agent's name, a gap, one line and another gap.
    """
    rows = screen.split("\n")
    edges = [(y, found) for y, row in enumerate(rows) if (found := _BOTTOM_EDGE.search(row))]
    if not edges or edges[-1][0] < 5:
        return False
    bottom, edge = edges[-1]
    above, *inside = (row[edge.start() : edge.end()] for row in rows[bottom - 5 : bottom - 1])
    text = "".join(row[1:].strip() for row in inside)
    return not above.startswith("┃") and (not text or text.startswith(_PLACEHOLDER))
