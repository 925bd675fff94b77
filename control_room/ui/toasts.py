"""Shows notices for a few seconds. They never take focus, or cover a request."""

from __future__ import annotations

import time

from control_room.base.capped import drop_oldest
from control_room.model.events import Notice
from control_room.ui.canvas import Canvas
from control_room.ui.context import ScreenContext
from control_room.ui.geometry import Rect
from control_room.ui.lines import Box, Line, Span, frame, length, paragraphs, restyle

_TITLES = {
    "information": ("", "info"),
    "warning": ("⚠ Warning", "warning"),
    "error": ("✗ Refused", "error"),
}
_WIDTH = 60
_ROWS = 5
_MAX_TOASTS = 3


class Toasts(Canvas):
    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self._until: dict[Notice, float] = {}

    def add(self, notice: Notice) -> None:
        seconds = 3 if notice.severity == "information" and len(notice.text) < 40 else 8
        self._until.pop(notice, None)
        self._until[notice] = time.monotonic() + seconds
        drop_oldest(self._until, _MAX_TOASTS)
        self.set_timer(seconds + 0.05, self.ui.changed)

    def lay_out(self, area: Rect, *, low: bool) -> None:
        """Go to the top right of an area, or its bottom right."""
        self._until = {n: until for n, until in self._until.items() if until > time.monotonic()}
        most = max(8, min(_WIDTH, area.width - 2))
        width = 4 + max((length(r) for n in self._until for r in _text(n, most)), default=0)
        width = min(most, max(width, 16))
        height = min(len(self.draw(width, 0)), area.height // 2)
        y = area.y + area.height - height - 1 if low else area.y + 1
        self.put(
            Rect(max(0, area.x + area.width - width - 1), y, width, height) if height else None
        )

    def draw(self, width: int, height: int) -> list[Line]:
        rows: list[Line] = []
        for notice in reversed(self._until):
            title, style = _TITLES[notice.severity]
            text = _text(notice, width)
            box = Box([Span(title, f"{style} bold")] if title else [], text, style=style)
            rows += frame(box, width, len(text) + 2, heavy=False)
        return [restyle(row, action="dismiss") for row in rows]

    async def act(self, action: str) -> str | None:
        self._until.clear()
        return None


def _text(notice: Notice, width: int) -> list[Line]:
    rows = paragraphs(notice.text[: _WIDTH * (_ROWS + 1)], width - 4)
    if len(rows) > _ROWS:
        rows[_ROWS - 1 :] = [[Span("⋯ more under notices", "muted")]]
    return rows
