"""Recognises a message of ours that an interrupt has put back in a CLI's input box. No I/O.

Left there, it would pass for the operator's draft, or go in again with their next prompt.
"""

from __future__ import annotations

import re

_STOP_KEYS = re.compile(rb"(?:[\x1b\x03]|\x1b\[(?:27(?:;[\d:]+)?|99;5[\d:]*)u)+")
_UNMISTAKABLE = 60
"""A box shows only a part of a long text. A draft is not this many of its characters by chance."""


class ReturnedMessage:
    """Remembers our last message until the operator types anything but a key that interrupts."""

    def __init__(self) -> None:
        self._text = ""

    def remember(self, text: str) -> None:
        self._text = text

    def typed(self, key: bytes) -> None:
        if not _STOP_KEYS.fullmatch(key):
            self._text = ""

    def take(self, box: str, *, is_label: bool = False) -> str:
        """Return the message and forget it if the box holds nothing else, or else an empty text.

        `is_label` says that the box is known to show a label in its place.
        """
        shown, whole = "".join(box.split()), "".join(self._text.split())
        is_part = len(shown) >= min(len(whole), _UNMISTAKABLE) and shown in whole
        if not (is_part or is_label):
            return ""
        text, self._text = self._text, ""
        return text
