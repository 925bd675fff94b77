"""Reads from Claude Code's screen what its hooks do not say, such as whether it has a draft."""

from __future__ import annotations

import re
from collections.abc import Callable

from control_room.agents.hooked import Box

_FIRST_RUN = re.compile(r"(?i)enter to (confirm|continue)|❯ \d\.|paste code here|trust this folder")


def input_box(line: Callable[[int], str], cursor: tuple[int, int], rows: int) -> Box:
    """Return whether the input box is empty, holds a draft or is absent.

    The box is a `❯` row between two horizontal lines, with the cursor in it. Menus replace it.
    """
    x, y = cursor
    top = next((row for row in range(y - 1, -1, -1) if _is_rule(line(row))), None)
    bottom = next((row for row in range(y + 1, rows) if _is_rule(line(row))), None)
    if top is None or bottom is None or not line(top + 1).startswith(("❯", "!")):
        return "absent"
    return "empty" if bottom == top + 2 and x == 2 and line(y).strip() == "❯" else "draft"


def holds_paste(line: Callable[[int], str], cursor: tuple[int, int], pasted: str) -> bool:
    """Return whether the input box starts with a pasted text, or with the label of a long paste."""
    rows = (line(row) for row in range(cursor[1], -1, -1))
    first = next((text[1:].strip() for text in rows if text.startswith("❯")), "")
    return bool(first) and (first.startswith("[Pasted text #") or pasted.startswith(first[:40]))


def first_run_dialog(screen: str) -> bool:
    return _FIRST_RUN.search(screen) is not None


def is_suspended(screen: str) -> bool:
    return "Claude Code is suspended. Run `fg`" in " ".join(screen.split())


def in_plan_mode(screen: str) -> bool:
    return "⏸ plan mode" in screen.rpartition("─\n")[2]


def _is_rule(text: str) -> bool:
    return text.startswith("─") and text.endswith("─")
