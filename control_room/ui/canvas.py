"""Draws rows of spans for every bar, panel and dialog, and repaints only what changed.

Input does not come through Textual's message queues. The router calls these methods one event at a
time, so that a key can never overtake the dialog or change of focus that the key before it caused.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from control_room.model.events import Event
from control_room.ui.context import ScreenContext
from control_room.ui.geometry import Rect
from control_room.ui.lines import Line, Span, action_at
from control_room.ui.themes import Colors, style_of

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class RowWidget(Widget):
    """Draws rows of spans in a rectangle. A subclass supplies the rows in `draw`."""

    ALLOW_SELECT = False

    def __init__(self, colors: Callable[[], Colors]) -> None:
        super().__init__()
        self._wanted_colors = colors
        self.rect: Rect | None = None
        self.display = False
        self._rows: list[Line] = []
        self._colors = colors()

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def put(self, rect: Rect | None) -> None:
        """Move to a rectangle and redraw, or hide if it is None."""
        if rect != self.rect:
            self.rect, self._rows = rect, []
            self.display = rect is not None
            if rect:
                self.styles.offset = rect.x, rect.y
                self.styles.width, self.styles.height = rect.width, rect.height
        self.redraw()

    def redraw(self) -> None:
        if self.rect is None:
            return
        width, height = self.rect[2:]
        before, self._rows = self._rows, self.draw(width, height)
        if self._colors != self._wanted_colors() or len(before) != len(self._rows):
            self._colors = self._wanted_colors()
            self.refresh()
        else:
            changed = [y for y, row in enumerate(self._rows) if row != before[y]]
            if changed:
                self.refresh(*(Region(0, y, width, 1) for y in changed))

    def action_at(self, x: int, y: int) -> str:
        return action_at(self._rows[y], x) if 0 <= y < len(self._rows) else ""

    def render_lines(self, crop: Region) -> list[Strip]:
        """Return the rows directly, skipping Textual's pass for borders and padding."""
        width, rows = self.size.width, self._rows
        shown = [tuple(rows[y] if y < len(rows) else ()) for y in crop.line_range]
        # A strip keeps all that is cut from it. So like rows share one, but only for this frame.
        strips = {row: Strip(_segments(row, width, self._colors), width) for row in set(shown)}
        return [strips[row].crop(crop.x, crop.right) for row in shown]


class Canvas(RowWidget):
    """Draws one part of a room's screen, and takes its input."""

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(lambda: ui.colors)
        self.ui = ui

    def take(self, events: Sequence[Event]) -> None:
        """Follow what has happened in the room."""

    async def press(self, key: str, character: str | None) -> str | None:
        """Take a key. The result is an action for the app to run."""
        return None

    async def act(self, action: str) -> str | None:
        """Carry out a clicked action, or return it for the app to run."""
        return action

    def paste(self, text: str) -> None:
        """Take a paste, if this is a text field. Nowhere does it count as keys."""

    def point(self, x: int, y: int) -> None:
        """Handle a button press on a cell."""

    def wheel(self, rows: int) -> None:
        """Handle a turn of the wheel, which is down if `rows` is positive."""


@lru_cache(maxsize=512)
def _segments(row: tuple[Span, ...], width: int, colors: Colors) -> list[Segment]:
    # Text is made harmless before it gets here. This is the last line of defence.
    segments = [Segment(_CONTROL.sub("", span.text), style_of(colors, span.style)) for span in row]
    return Segment.adjust_line_length(segments, width, style_of(colors, ""))
