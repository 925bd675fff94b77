"""Reads from Codex's screen what its hooks and status reports do not say."""

from __future__ import annotations

import re
from collections.abc import Callable

from control_room.agents.hooked import Box

_CHOICE = re.compile(r"(?m)^\s*[›>] \d\. ")
_FIRST_RUN = re.compile(
    r"(?i)how you want to use Codex|Trust this folder|Hooks need review|enter to (continue|confirm)"
)


def composer(line: Callable[[int], str], cursor: tuple[int, int]) -> Box:
    """Return whether the input box is empty, holds a draft or is absent.

    The box starts at a `›`, or at a `!` for a shell command, and holds the cursor. Codex shades
    it, or draws a rule above and below if it has not learnt the terminal's colours in time.
    """
    x, y = cursor
    if line(y) == "›" and x == 2 and not line(y + 1).strip("─"):
        return "empty"
    top = next((line(row) for row in range(y, -1, -1) if line(row)[:1].strip()), "")
    return "draft" if top.startswith(("›", "!")) and not _CHOICE.match(top) else "absent"


def first_run_dialog(screen: str) -> bool:
    return bool(_FIRST_RUN.search(screen) or _CHOICE.search(screen))


def last_error(screen: str) -> str:
    """Return the last paragraph that starts with `■`, on one line."""
    errors = re.findall(r"(?m)^■ (.+(?:\n.+)*)", screen)
    return " ".join(errors[-1].split()) if errors else ""


def hook_reason(screen: str) -> str:
    """Return the last thing that the screen shows a hook to have said, on one line."""
    notes = re.findall(r"(?mi)^• .*hook.*\n +└ (.+(?:\n .+)*)", screen)
    return " ".join(notes[-1].split()) if notes else ""
