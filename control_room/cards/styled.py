"""Defines styled text that is not yet wrapped, in which every character is visible."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from control_room.base.text import visible

_SPELLED_OR_NEWLINE = re.compile(r"(⟨U\+[0-9A-F]+⟩|\n)")

Piece = tuple[str, str]
"""A text, and the names of its styles. The terminal's themes and the page's CSS share the names."""
Styled = list[Piece]

CONTINUED: Piece = ("↪ ", "muted")
"""Marks the rest of a line in which a line break would mean something else."""


class Row(NamedTuple):
    """Holds one line, which a surface may wrap."""

    text: Styled
    prefix: Sequence[Piece] = ()
    wrap_prefix: Sequence[Piece] = ()
    """What goes before each further part, if the line is wrapped."""


def revealed(text: str, style: str = "") -> Styled:
    """Return exact text on one line, with invisible characters spelled out and newlines as ↵."""
    line: Styled = []
    for number, part in enumerate(_SPELLED_OR_NEWLINE.split(visible(text))):
        if part == "\n":
            line.append(("↵ ", "info"))
        elif part:
            line.append((part, "alarm" if number % 2 else style))
    return line


def unstyled(line: Styled) -> str:
    """Return a line's text without its styles."""
    return "".join(text for text, _ in line)
