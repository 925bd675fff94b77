"""Holds a row of a pane as runs of like cells, and builds the output that draws it."""

from __future__ import annotations

from control_room.terminal.styles import RESET

Run = tuple[int, int, str, str, str, bool]
"""Column, width, style, text, link, and whether it is a single wide character or cluster."""
Row = list[Run]

_END_LINK = "\x1b]8;;\x1b\\"


def draw(row: Row, left: int, top: int, start: int, stop: int, *, clusters: bool) -> str:
    """Return output that draws columns `start` to `stop` of a row.

    The row's first cell is at (`left`, `top`), counted from 0.

    Terminals disagree about the width of emoji, so the cursor is placed anew after each. One that
    lacks `clusters` draws each part on its own, which near the edge would spill out of the pane.
    """
    out = [f"\x1b[{top + 1};{left + start + 1}H"]
    style = ""
    for x, width, sgr, text, link, single in row:
        end = x + width
        if end <= start or x >= stop:
            continue
        if x < start or end > stop:
            low, high = max(x, start), min(end, stop)
            text = " " * (high - low) if single else text[low - x : high - x]
            single = False
        if sgr != style:
            style = sgr
            out.append(sgr)
        if single:
            if not clusters and x + 2 * len(text) > stop:
                text = text[0]
            # The cells are cleared first, in case the terminal takes the character for narrower.
            text = f"{' ' * width}\x1b[{left + x + 1}G{text}\x1b[{left + end + 1}G"
        elif end >= stop and sgr == RESET and not link:
            shown = text.rstrip(" ")
            if len(text) - len(shown) > 6:
                text = f"{shown}\x1b[{len(text) - len(shown)}X"
        out.append(f"\x1b]8;;{link}\x1b\\{text}{_END_LINK}" if link else text)
    return "".join(out)
