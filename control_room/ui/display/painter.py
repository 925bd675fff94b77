"""Decides when each pane is painted, and is the only one that paints.

Textual lays out and composes everything but the inside of panes. Those are holes in its frames, and
their changed rows go straight to the terminal. The focused pane is painted at once, and the others
together, thirty times a second. While the terminal is behind, nothing is painted and changes merge.

After a resize, the layout takes a moment to follow. Until then, whatever lies outside the terminal
is left out: it would wrap or scroll, over cells that are taken to be right.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from math import inf

from rich.color import Color as RichColor
from rich.style import Style
from textual.strip import Strip

from control_room.terminal.pane import Pane
from control_room.terminal.render import Cursor
from control_room.terminal.styles import RESET, Color, Styler
from control_room.terminal.user_terminal import UserTerminal
from control_room.ui.display.client import Client
from control_room.ui.display.pane_view import PaneView, without
from control_room.ui.geometry import Rect

FRAME = 1 / 30
FOCUSED_FRAME = 1 / 120
_ECHOES = 3
"""After a key, this many changes of the focused pane are painted with no wait at all."""
_MOST_BACKLOG = 1 << 18
_ANY_MOTION = 1003
_ATTRIBUTES = {"bold": "1", "dim": "2", "italic": "3", "underline": "4", "reverse": "7"}


class Painter:
    def __init__(self, client: Client) -> None:
        self.user_terminal = UserTerminal()
        self.styler = Styler(client.depth)
        self.views: dict[Pane, PaneView] = {}
        self.on_stale: Callable[[], None] = lambda: None
        """Textual has to draw its whole frame again."""
        self.on_failure: Callable[[Exception], None] = lambda _: None
        self._client = client
        self.columns, self.rows = client.size
        self._loop = asyncio.get_running_loop()
        self._covers: list[Rect] = []
        self._drawn: dict[int, dict[int, Strip]] = {}
        """Textual's strips as they are on the terminal, by row and column."""
        self._focus: PaneView | None = None
        self._waiting: dict[PaneView, None] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._all_painted = self._focus_painted = -inf
        self._echoes = 0
        self._cursor: Cursor | None = None
        self._shape = 0
        self._motion = self._dropped = False
        client.on_drained = self._drained

    def close(self) -> None:
        self.show({}, [])
        if self._timer:
            self._timer.cancel()

    # What is where

    def show(self, rects: dict[Pane, Rect], covers: list[Rect]) -> None:
        """Place the panes, and keep them from drawing under the `covers`."""
        before = {pane: view.rect for pane, view in self.views.items()}
        if (rects, covers) == (before, self._covers):
            return
        for pane in before.keys() - rects.keys():
            self._drop(self.views.pop(pane))
        self._covers = covers
        for pane, rect in rects.items():
            pane.resize(rect.width, rect.height)
            if pane not in self.views:
                self.views[pane] = PaneView(pane, rect, self.styler)
                pane.on_change = partial(self.changed, self.views[pane])
            view = self.views[pane]
            if rect != view.rect:
                view.rect = rect
                view.forget()
            view.cover(covers)
            self._wait(view, FRAME)  # Textual's frame will most likely take it along.
        self._start_over()

    def focus(self, view: PaneView | None) -> None:
        if view is not self._focus:
            self._focus = view
            self._paint([])

    def set_styler(self, styler: Styler) -> None:
        if styler != self.styler:
            self.styler = styler
            self._start_over()
            for view in self.views.values():
                view.set_styler(styler)
                self._wait(view, FRAME)

    def forget(self) -> None:
        """Paint everything again, since the terminal's content and size are unknown."""
        self.columns, self.rows = self._client.size
        self._cursor, self._shape, self._motion = None, -1, False
        for view in self.views.values():
            view.forget()
            self._wait(view, FRAME)
        self._start_over()

    def _start_over(self) -> None:
        self._drawn.clear()
        self.on_stale()

    def _drop(self, view: PaneView) -> None:
        view.pane.on_change = lambda: None
        self._waiting.pop(view, None)
        if view is self._focus:
            self._focus = None
        view.close()

    # When

    def expect_echo(self) -> None:
        """Have the focused pane's next few changes painted with no wait."""
        self._echoes = _ECHOES

    def changed(self, view: PaneView) -> None:
        """Paint a changed pane at once, or schedule it."""
        if view is not self._focus:
            if view not in self._waiting:
                self._wait(view, self._all_painted + FRAME - self._loop.time())
            return
        wait = self._focus_painted + FOCUSED_FRAME - self._loop.time()
        if view.pane.emulator.closed or view.held:
            self._wait(view, FRAME)
        elif self._client.backlog or (wait > 0 and not self._echoes):
            self._wait(view, wait)
        else:
            self._echoes = max(0, self._echoes - 1)
            self._paint([view])

    def _wait(self, view: PaneView, seconds: float) -> None:
        self._waiting[view] = None
        when = self._loop.time() + max(0, seconds)
        if self._timer is None or self._timer.when() > when + 0.002:
            if self._timer:
                self._timer.cancel()
            self._timer = self._loop.call_at(when, self._tick)

    def _tick(self) -> None:
        self._timer = None
        if self._client.backlog:
            return
        now = self._loop.time()
        if now >= self._all_painted + FRAME - 0.002:
            self._all_painted = now
            self._paint(list(self._waiting))
        elif self._focus in self._waiting:
            self._paint([self._focus])
        for view in list(self._waiting):
            self._wait(view, self._all_painted + FRAME - now)

    def _drained(self) -> None:
        if self._dropped:
            self._dropped = False
            self._start_over()
        for view in list(self._waiting):
            self._wait(view, 0)

    # Painting

    def frame(self, strips: Iterable[tuple[int, int, Strip]]) -> None:
        """Paint what Textual composed, each strip at a column and row, but for the holes."""
        if self._client.backlog > _MOST_BACKLOG:
            self._dropped = True
            return
        out = []
        for x, y, strip in strips:
            if x >= self.columns or y >= self.rows:
                continue
            row, end = self._drawn.get(y, {}), x + strip.cell_length
            if x in row and row[x] == strip:
                continue
            beside = {at: old for at, old in row.items() if at >= end or at + old.cell_length <= x}
            self._drawn[y] = beside | {x: strip}
            spans = [(x, min(end, self.columns))]
            for view in self.views.values():
                if 0 <= y - view.rect.y < view.rect.height:
                    for start, stop in view.spans(y - view.rect.y):
                        spans = without(spans, view.rect.x + start, view.rect.x + stop)
            for start, stop in spans:
                out.append(f"\x1b[{y + 1};{start + 1}H")
                style = ""
                for text, wanted, _ in strip.crop(start - x, stop - x):
                    sgr = _sgr(wanted, self.styler) if text else style
                    if sgr != style:
                        style = sgr
                        out.append(sgr)
                    out.append(text)
        self._paint([] if self._client.backlog else list(self._waiting), out)

    def _paint(self, views: list[PaneView], out: list[str] | None = None) -> None:
        # This runs inside the reading of a pane, which a fault of the screen must not disturb.
        try:
            out = out or []
            for view in views:
                self._waiting.pop(view, None)
                if self._fits(view.rect) and not view.pane.emulator.closed:
                    view.paint(out, clusters=self.user_terminal.clusters)
                    if view.held:
                        self._wait(view, FRAME)  # To end the hold, should the program not.
                if view is self._focus:
                    self._focus_painted = self._loop.time()
            self._finish(out)
        except Exception as error:
            self.on_failure(error)

    def _fits(self, rect: Rect) -> bool:
        return rect.x + rect.width <= self.columns and rect.y + rect.height <= self.rows

    def _finish(self, out: list[str]) -> None:
        focus = self._focus if self._focus and not self._focus.pane.emulator.closed else None
        cursor = focus.cursor if focus else None
        motion = focus is not None and focus.pane.emulator.mode(_ANY_MOTION)
        if not out and cursor == self._cursor and motion == self._motion:
            return
        many = len(out) > 2
        start, end = ("\x1b[?2026h", "\x1b[?2026l") if many else ("", "")
        if self._cursor and (many or not cursor):
            start += "\x1b[?25l"
        out.append(RESET)
        if motion != self._motion:
            self._motion = motion
            out.append("\x1b[?1003h" if motion else "\x1b[?1003l\x1b[?1002h")
        if cursor:
            out.append(f"\x1b[{cursor.y + 1};{cursor.x + 1}H")
            if many or not self._cursor:
                out.append("\x1b[?25h")
            if cursor.shape != self._shape:
                self._shape = cursor.shape
                out.append(f"\x1b[{cursor.shape} q")
        self._cursor = cursor
        self._client.write((start + "".join(out) + end).encode(errors="replace"))


@lru_cache(maxsize=1024)
def _sgr(style: Style | None, styler: Styler) -> str:
    if style is None:
        return styler.sgr()
    attributes = [code for name, code in _ATTRIBUTES.items() if getattr(style, name)]
    return styler.sgr(attributes, _color(style.color), _color(style.bgcolor))


def _color(color: RichColor | None) -> Color:
    if color is None:
        return None
    return (color.triplet[0], color.triplet[1], color.triplet[2]) if color.triplet else color.number
