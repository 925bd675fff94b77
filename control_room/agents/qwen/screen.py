"""Reads from Qwen Code's title and screen what its hooks do not say."""

from __future__ import annotations

import re
from typing import NamedTuple

_BOX = re.compile(r"(?m)^─.*─\n(?P<mark>[>*!]|\(r:\))(?P<text>.*(?:\n(?!─).*)*)\n─+$")
_CHOICE = re.compile(r"(?m)^[\s│]*[›●] +\d+\. ")
_SPINNER = re.compile(r"(?m)^ +[⠀-⣿] .*esc to cancel\)$")


class InputBox(NamedTuple):
    """Holds what the input box shows."""

    text: str
    """The draft, or the hint that stands in for one."""
    runs_commands: bool
    """Whether it is in shell mode, in which whatever is submitted runs as a command."""


def input_box(screen: str) -> InputBox | None:
    """Return the last box between two horizontal lines, or None. Menus and dialogs replace it."""
    boxes = list(_BOX.finditer(screen))
    if not boxes:
        return None
    return InputBox(" ".join(boxes[-1]["text"].split()), boxes[-1]["mark"] not in ">*")


def is_working(title: str, screen: str) -> bool:
    return title.startswith("◐") or _SPINNER.search(screen) is not None


def has_dialog(title: str, screen: str) -> bool:
    return title.startswith("✳") or (not input_box(screen) and _CHOICE.search(screen) is not None)
