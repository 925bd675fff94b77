"""Holds the text in a dialog's field, and applies the keys that change it.

Textual's own fields act on some keys later than on others and print control characters as they
are. This one takes every key in order, and shows a command as exactly as its card does.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import deque
from itertools import accumulate, pairwise
from typing import NamedTuple

from control_room.base.text import visible
from control_room.ui.highlight import revealed
from control_room.ui.lines import Line, Span
from control_room.ui.wrapping import rewrap, row_starts, shown_width

_MOVES = {
    "left": "left", "ctrl+b": "left", "right": "right", "ctrl+f": "right",
    "home": "start", "ctrl+a": "start", "end": "end", "ctrl+e": "end",
    "ctrl+left": "word_left", "alt+left": "word_left", "alt+b": "word_left",
    "ctrl+right": "word_right", "alt+right": "word_right", "alt+f": "word_right",
    "ctrl+home": "first", "ctrl+end": "last",
}  # fmt: skip
_DELETES = {
    "backspace": "left", "ctrl+h": "left", "shift+backspace": "left",
    "delete": "right", "ctrl+d": "right", "ctrl+u": "start", "ctrl+k": "end",
    "ctrl+w": "word_left", "alt+backspace": "word_left", "ctrl+backspace": "word_left",
    "alt+d": "word_right",
}  # fmt: skip
_ROWS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}
_WORD = re.compile(r"\s*\S*")


class _Undo(NamedTuple):
    start: int
    end: int
    text: str
    """What lay between the two before."""
    cursor: int


class Editor:
    def __init__(self, text: str = "", *, multiline: bool = False) -> None:
        self.text = text
        self.cursor = len(text)
        self.multiline = multiline
        self._undo: deque[_Undo] = deque(maxlen=50)
        self._width = 80
        self._top = 0
        self._wrapped: list[int] = []

    def insert(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.replace(self.cursor, self.cursor, text if self.multiline else text.replace("\n", " "))

    def replace(self, start: int, end: int, text: str) -> None:
        cursor, self.cursor = self.cursor, start + len(text)
        letter = len(text) == 1 and text.isalnum()
        if letter and self._undo and self._undo[-1].end == start == end:  # A word is one step.
            self._undo[-1] = self._undo[-1]._replace(end=self.cursor)
        elif text or start < end:
            self._undo.append(_Undo(start, self.cursor, self.text[start:end], cursor))
        self._splice(start, end, text)

    def press(self, key: str, character: str | None = None) -> None:
        if key in _MOVES:
            self.cursor = self._place(_MOVES[key])
        elif key in _DELETES:
            start, end = sorted((self.cursor, self._place(_DELETES[key])))
            self.replace(start, end, "")
        elif key in _ROWS:
            self.move_rows(_ROWS[key])
        elif key == "ctrl+z" and self._undo:
            undo = self._undo.pop()
            self._splice(undo.start, undo.end, undo.text)
            self.cursor = undo.cursor
        elif character:
            self.insert(character)

    def move_rows(self, rows: int) -> None:
        row = self._row()
        column = sum(map(shown_width, self.text[self._starts[row] : self.cursor]))
        self.click(column, row + rows - self._top)

    def click(self, x: int, y: int) -> None:
        """Put the cursor on a cell of the rows last shown."""
        row = max(0, min(y + self._top, len(self._starts) - 2))
        start, following = self._starts[row : row + 2]
        widths = accumulate(map(shown_width, self.text[start : following - 1]))
        self.cursor = start + bisect_right(list(widths), x)

    def height(self, width: int) -> int:
        width = max(12, width - 1)  # One cell is kept for the cursor.
        if width != self._width:
            self._width, self._wrapped = width, []
        return len(self._starts) - 1

    def show(self, width: int, height: int, *, focused: bool) -> tuple[list[Line], int, int]:
        """Return the rows round the cursor, and how many lie above and below them."""
        total, row = self.height(width), self._row()
        self._top = top = max(0, row - height + 1, min(self._top, row, total - height))
        lines = []
        for number, (start, end) in enumerate(pairwise(self._starts[top : top + height + 1]), top):
            text, at = self.text[start:end].removesuffix("\n"), self.cursor - start
            if focused and number == row:
                cursor = Span(visible(text[at : at + 1]) or " ", "reverse")
                lines.append([*revealed(text[:at]), cursor, *revealed(text[at + 1 :])])
            else:
                lines.append(revealed(text))
        return lines, top, max(0, total - top - height)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        if self._wrapped:
            self._wrapped = rewrap(self._wrapped, self.text, self._width, start, end)

    def _place(self, where: str) -> int:
        text, at = self.text, self.cursor
        if where.startswith("word"):
            forward = where == "word_right"
            word = _WORD.match(text[at:] if forward else text[:at][::-1])
            return at + (word.end() if word else 0) * (1 if forward else -1)
        line_end = text.find("\n", at)
        return {
            "left": max(0, at - 1),
            "right": min(len(text), at + 1),
            "start": text.rfind("\n", 0, at) + 1,
            "end": line_end if line_end >= 0 else len(text),
            "first": 0,
            "last": len(text),
        }[where]

    def _row(self) -> int:
        return bisect_right(self._starts, self.cursor) - 1

    @property
    def _starts(self) -> list[int]:
        self._wrapped = self._wrapped or row_starts(self.text, self._width)
        return self._wrapped
