"""Reads Gemini CLI's screen, since it sends no status reports and no hook for an interrupt."""

from __future__ import annotations

import re
from collections.abc import Callable

from control_room.agents.hooked import Box

_PROMPT = re.compile(r"[│ ]{1,2}([>*!]|\(r:\)) ")
_EMPTY = re.compile(r"[│ ]{1,2}[>*] +(Type your m|Press 'Esc' for NORMAL)")
_CHOICE = re.compile(r"(?m)^[│ ]+● +\d\. |Enter Gemini API Key|Waiting for auth")
_ALLOW_ONCE = re.compile(r"(?m)^[│ ]+(● +)?1\. Allow once")
_OUT_OF_USAGE = re.compile(r"(?i)usage limit reached|exhausted your|exceeded your current quota")
_REFUSAL = re.compile(r"Agent execution (?:blocked|stopped): (.*?)(?= [ℹ⚠─▄]| \? for short|$)")


def input_box(line: Callable[[int], str], cursor: tuple[int, int]) -> Box:
    """Return whether the input box is empty, holds a draft or is absent.

    The box holds the cursor. Earlier prompts look the same, but do not hold it.
    """
    y = cursor[1]
    if _EMPTY.match(line(y)):
        return "empty"
    for text in map(line, range(y, -1, -1)):
        if _PROMPT.match(text + " "):
            return "draft"
        if text[:3].strip("│ "):
            break
    return "absent" if line(y).strip() else _unfocused_box([line(row) for row in range(y)])


def _unfocused_box(lines: list[str]) -> Box:
    """Return the state of the input box when it lacks the focus.

    The cursor then rests under the footer. A menu or a dialog replaces the box.
    """
    for row in reversed(range(len(lines))):
        if lines[row].lstrip().startswith(("╭", "│", "✦")) or _CHOICE.search(lines[row]):
            break
        if _PROMPT.match(lines[row] + " "):
            return "empty" if _EMPTY.match(lines[row]) else "draft"
    return "absent"


def is_working(title: str, screen: str) -> bool:
    """Return whether a turn is under way, by the title or else by the hint below the spinner.

    The title can be turned off, and may go on saying `Working` after a turn was cancelled.
    """
    if title.startswith(("◇", "✋", "✦", "⏲")) and not was_cancelled(screen):
        return title.startswith(("✦", "⏲"))
    return "(esc to cancel" in screen


def offers_choice(screen: str) -> bool:
    return _CHOICE.search(screen) is not None


def asks_permission(screen: str) -> bool:
    """Return whether the last box on the screen is a permission dialog."""
    return _ALLOW_ONCE.search(last_box(screen)) is not None


def last_box(screen: str) -> str:
    return screen[screen.rfind("\n╭") + 1 :]


def since_last_prompt(screen: str) -> str:
    """Return what followed the last prompt, on one line. Call this while the box is empty."""
    parts = re.split(r"(?m)^[│ ]{1,2}[>*] ", screen)
    return " ".join(parts[max(len(parts) - 2, 0)].split())


def was_cancelled(screen: str) -> bool:
    return "ℹ Request cancelled." in since_last_prompt(screen)


def last_error(screen: str) -> str:
    found = re.search(r"✕ (\[API Error.*?\])(?= |$)", since_last_prompt(screen))
    return found[1] if found else ""


def refusal(screen: str) -> str | None:
    """Return the reason if a hook stopped the CLI after the last prompt, or else None."""
    found = _REFUSAL.search(since_last_prompt(screen))
    return found[1] if found else None


def out_of_usage(text: str) -> bool:
    return _OUT_OF_USAGE.search(text) is not None
