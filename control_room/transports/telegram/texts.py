"""Fits text into Telegram's limits, which count UTF-16 units. No I/O."""

from __future__ import annotations

import hashlib

from msgspec import Struct

LONGEST = 4096
LONGEST_TOAST = 200

Keyboard = tuple[tuple[tuple[str, str], ...], ...]
"""Rows of buttons, each a label and its callback data."""


class Page(Struct, frozen=True):
    """Holds one message.

    `exact` is set in fixed width, where Telegram makes no links or commands.
    """

    head: str
    exact: str = ""
    foot: str = ""
    buttons: Keyboard = ()

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.head, self.exact, self.foot)))


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def start_of(text: str, most: int) -> str:
    """Return as much of a text as fits, and never half a character."""
    return text[:most].encode("utf-16-le", "replace")[: most * 2].decode("utf-16-le", "ignore")


def shortened(text: str, most: int) -> str:
    return text if units(text) <= most else start_of(text, most - 1) + "…"


def split(text: str, most: int = LONGEST) -> list[str]:
    """Cut at a newline in a piece's second half, which is dropped, or else where it is full."""
    pieces = []
    while len(piece := start_of(text, most)) < len(text):
        newline = text.rfind("\n", len(piece) // 2, len(piece) + 1)
        pieces.append(text[:newline] if newline > 0 else piece)
        text = text[len(pieces[-1]) + (newline > 0) :]
    return [piece for piece in (*pieces, text) if piece.strip()]


def digest(*parts: str) -> str:
    """Return a short hash that ties a button, whose data is 64 bytes at most, to what was shown."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
