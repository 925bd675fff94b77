"""The text in a dialog's field, and the keys that change it.

Textual's own fields act on some keys later than on others and print control characters as they
are. This one takes every key in order, and shows a command as exactly as its card does.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import deque
from functools import lru_cache
from itertools import accumulate

from rich.cells import cell_len

from control_room.text import visible
from control_room.ui.highlight import revealed
from control_room.ui.lines import Line, Span, breaks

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


class Editor:
    def __init__(self, text: str = "", *, multiline: bool = False) -> None:
        self.text = text
        self.cursor = len(text)
        self.multiline = multiline
        self._undo: deque[tuple[str, int]] = deque(maxlen=50)
        self._width = 80
        self._top = 0
        self._wrapped: tuple[str, int, list[tuple[int, int]]] | None = None

    def insert(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.replace(self.cursor, self.cursor, text if self.multiline else text.replace("\n", " "))

    def replace(self, start: int, end: int, text: str) -> None:
        if not (self._undo and start == end and len(text) == 1 and text.isalnum()):
            self._undo.append((self.text, self.cursor))
        self.text = self.text[:start] + text + self.text[end:]
        self.cursor = start + len(text)

    def press(self, key: str, character: str | None = None) -> None:
        if key in _MOVES:
            self.cursor = self._place(_MOVES[key])
        elif key in _DELETES:
            start, end = sorted((self.cursor, self._place(_DELETES[key])))
            self.replace(start, end, "")
        elif key in _ROWS:
            self.move_rows(_ROWS[key])
        elif key == "ctrl+z" and self._undo:
            self.text, self.cursor = self._undo.pop()
        elif character:
            self.insert(character)

    def move_rows(self, rows: int) -> None:
        row = self._row()
        column = cell_len(visible(self.text[self._rows()[row][0] : self.cursor]))
        self.click(column, row + rows - self._top)

    def click(self, x: int, y: int) -> None:
        """Put the cursor on a cell of the rows last shown."""
        rows = self._rows()
        row = max(0, min(y + self._top, len(rows) - 1))
        start, end = rows[row]
        if row + 1 < len(rows) and rows[row + 1][0] == end:
            end -= 1
        widths = accumulate(cell_len(visible(char)) for char in self.text[start:end])
        self.cursor = start + bisect_right(list(widths), x)

    def height(self, width: int) -> int:
        self._width = max(12, width - 1)  # One cell is kept for the cursor.
        return len(self._rows())

    def show(self, width: int, height: int, *, focused: bool) -> tuple[list[Line], int, int]:
        """The rows round the cursor, and how many lie above and below them."""
        total, row = self.height(width), self._row()
        self._top = top = max(0, row - height + 1, min(self._top, row, total - height))
        lines = []
        for number, (start, end) in enumerate(self._rows()[top : top + height], top):
            text, at = self.text[start:end], self.cursor - start
            if focused and number == row:
                cursor = Span(visible(text[at : at + 1]) or " ", "reverse")
                lines.append([*revealed(text[:at]), cursor, *revealed(text[at + 1 :])])
            else:
                lines.append(revealed(text))
        return lines, top, max(0, total - top - height)

    def _place(self, where: str) -> int:
        text, at = self.text, self.cursor
        if where.startswith("word"):
            forward = where == "word_right"
            word = _WORD.match(text[at:] if forward else text[:at][::-1])
            return at + (word.end() if word else 0) * (1 if forward else -1)
        return {
            "left": max(0, at - 1),
            "right": min(len(text), at + 1),
            "start": text.rfind("\n", 0, at) + 1,
            "end": end if (end := text.find("\n", at)) >= 0 else len(text),
            "first": 0,
            "last": len(text),
        }[where]

    def _row(self) -> int:
        return bisect_right(self._rows(), self.cursor, key=lambda row: row[0]) - 1

    def _rows(self) -> list[tuple[int, int]]:
        if self._wrapped is None or self._wrapped[:2] != (self.text, self._width):
            rows, at = [], 0
            for line in self.text.split("\n"):
                rows += [(at + start, at + end) for start, end in _breaks(line, self._width)]
                at += len(line) + 1
            self._wrapped = self.text, self._width, rows
        return self._wrapped[2]


def _breaks(line: str, width: int) -> list[tuple[int, int]]:
    """Wrap a line by what is shown for each character, which may be longer than it."""
    if line.isascii() and line.isprintable():
        return [(0, len(line))] if len(line) <= width else list(breaks(line, width))
    rows, start, used = [], 0, 0
    for at, char in enumerate(line):
        if used + (size := _shown_width(char)) > width:
            rows.append((start, at))
            start, used = at, 0
        used += size
    return [*rows, (start, len(line))]


@lru_cache(maxsize=1024)
def _shown_width(char: str) -> int:
    return cell_len(visible(char))
