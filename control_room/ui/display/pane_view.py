"""Draws a pane while it is on the screen.

A hidden one has no view, and costs nothing but parsing.
"""

from __future__ import annotations

from collections.abc import Callable

from control_room.terminal.pane import Pane
from control_room.terminal.render import Cursor, Renderer
from control_room.terminal.rows import Row, draw
from control_room.terminal.styles import Styler
from control_room.terminal.viewport import Viewport
from control_room.ui.geometry import Rect

Spans = dict[int, list[tuple[int, int]]]


class PaneView:
    def __init__(self, pane: Pane, rect: Rect, styler: Styler) -> None:
        self.pane = pane
        self.rect = rect
        self.viewport = Viewport(pane.emulator)
        self.own_cursor: Callable[[], Cursor] | None = None
        """Shown in place of the program's, while the person moves about in the history."""
        self._renderer = Renderer(pane.emulator, styler)
        self._covered: Spans = {}
        self._shown: dict[int, Row] = {}
        self._everything = True

    def close(self) -> None:
        if not self.pane.emulator.closed:
            self.viewport.reset()
        self._renderer.close()

    @property
    def held(self) -> bool:
        return self._renderer.held

    def set_styler(self, styler: Styler) -> None:
        self._renderer.close()
        self._renderer = Renderer(self.pane.emulator, styler)
        self.forget()

    def refresh(self) -> None:
        """Have every row compared at the next paint, after a change the emulator does not count."""
        self._everything = True

    def forget(self) -> None:
        """Have every row drawn at the next paint, since the terminal's content is unknown."""
        self._shown.clear()
        self._everything = True

    def cover(self, covers: list[Rect]) -> None:
        """Keep the pane from drawing under these rectangles."""
        x, y, width, _ = self.rect
        covered: Spans = {}
        for cover in covers:
            for row in set(cover.span(1)) & set(self.rect.span(1)):
                spans = covered.get(row - y, [(0, width)])
                covered[row - y] = without(spans, cover.x - x, cover.x + cover.width - x)
        for row in covered.keys() | self._covered.keys():
            if covered.get(row) != self._covered.get(row):
                self._shown.pop(row, None)
                self._everything = True
        self._covered = covered

    def spans(self, row: int) -> list[tuple[int, int]]:
        """Return the parts of a row that can be seen."""
        return self._covered.get(row, [(0, self.rect.width)])

    @property
    def cursor(self) -> Cursor | None:
        """The cursor's place on the screen, or None if it cannot be seen."""
        cursor = self.own_cursor() if self.own_cursor else self._renderer.cursor
        if cursor:
            for start, stop in self.spans(cursor.y):
                if start <= cursor.x < stop:
                    return Cursor(cursor.x + self.rect.x, cursor.y + self.rect.y, cursor.shape)
        return None

    def paint(self, out: list[str], *, clusters: bool) -> None:
        left, top, _, height = self.rect
        changes = self._renderer.changes(everything=self._everything)
        self._everything = False
        for y, row in changes.items():
            if y < height and row != self._shown.get(y):
                self._shown[y] = row
                for start, stop in self.spans(y):
                    out.append(draw(row, left, top + y, start, stop, clusters=clusters))


def without(spans: list[tuple[int, int]], start: int, stop: int) -> list[tuple[int, int]]:
    """Return the spans with the columns from `start` to `stop` cut out."""
    pieces = (piece for a, b in spans for piece in ((a, min(b, start)), (max(a, stop), b)))
    return [(a, b) for a, b in pieces if a < b]
