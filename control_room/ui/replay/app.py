"""Shows every pane as it was at one moment, beside the events of the room."""

from __future__ import annotations

import time
from collections.abc import Callable

from textual.app import ComposeResult

from control_room.terminal.input import Answer, Input, Key, Mouse
from control_room.terminal.pane import Pane
from control_room.ui import geometry
from control_room.ui.canvas import RowWidget
from control_room.ui.display.client import Client
from control_room.ui.display.driver import AttachedApp
from control_room.ui.geometry import Rect
from control_room.ui.lines import Line
from control_room.ui.replay import drawing
from control_room.ui.replay.timeline import Timeline
from control_room.ui.scrolling import Menu
from control_room.ui.themes import Colors, colors_of

_KEYS = {
    "space": "play", "right": "forward", "l": "forward", "left": "back", "h": "back",
    "shift+right": "leap", "L": "leap", "shift+left": "leap back", "H": "leap back",
    "down": "next", "j": "next", "up": "previous", "k": "previous", "home": "start", "g": "start",
    "end": "end", "G": "end", "+": "faster", "=": "faster", "-": "slower", "tab": "pane",
    "z": "zoom", "q": "close", "escape": "close", "ctrl+c": "close",
}  # fmt: skip
_SECONDS = {"forward": 5, "back": -5, "leap": 60, "leap back": -60, "start": -1e12, "end": 1e12}
_LEAST_LIST = 8


class _RecordedPane(Pane):
    def resize(self, cols: int, rows: int) -> None:
        """Ignore the new size: a recorded pane keeps its own, and shows as much as fits."""


class _Drawn(RowWidget):
    def __init__(
        self, colors: Callable[[], Colors], draw: Callable[[int, int], list[Line]]
    ) -> None:
        super().__init__(colors)
        self._draw = draw

    def draw(self, width: int, height: int) -> list[Line]:
        return self._draw(width, height)


class ReplayApp(AttachedApp):
    CSS = "Screen { overflow: hidden hidden; } RowWidget { position: absolute; }"

    def __init__(self, client: Client, timeline: Timeline) -> None:
        super().__init__(client)
        self._timeline = timeline
        self._view = timeline.view
        self._view.zoom = False
        self._panes = {name: _RecordedPane(scrollback=0) for name in timeline.recordings}
        self._current = next(iter(self._panes), "")
        self._tiles: dict[str, Rect] = {}
        self._speed, self._ticked = 1.0, 0.0
        self._playing = self._scrubbing = False
        menu = Menu()
        self._parts = self._borders, self._events, self._heading, self._controls = [
            _Drawn(self._colors, draw)
            for draw in (
                lambda w, h: drawing.borders(self._tiles, Rect(0, 1, w, h), self._current),
                lambda w, h: drawing.events(timeline, menu, w, h),
                lambda w, _: drawing.heading(timeline, self._speed, self._playing, w),
                lambda w, _: drawing.controls(timeline, w),
            )
        ]
        client.on_gone = lambda: self.leave("")

    def _colors(self) -> Colors:
        return colors_of("auto", self.painter.user_terminal.dark, no_color=self.client.depth <= 16)

    def compose(self) -> ComposeResult:
        yield from self._parts

    def on_mount(self) -> None:
        self.follow_terminal()
        self._clock = self.set_interval(1 / 30, self._tick, pause=True)
        self.client.listen(self.callback(self._take))
        self._update()

    def on_resize(self) -> None:
        self.call_later(self._update)

    def _tick(self) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        self._timeline.seek(self._timeline.moment + (self._ticked - before) * self._speed)
        if self._timeline.moment >= self._timeline.end:
            self._play(playing=False)
        self._update()

    def _play(self, *, playing: bool) -> None:
        self._playing, self._ticked = playing, time.monotonic()
        if playing:
            self._clock.resume()
        else:
            self._clock.pause()

    def _take(self, events: list[Input]) -> None:
        for event in events:
            if isinstance(event, Key):
                self._act(_KEYS.get(event.spelling, ""))
            elif isinstance(event, Mouse):
                self._point(event)
            elif isinstance(event, Answer):
                self.painter.user_terminal.take(event)
        self._update()

    def _point(self, event: Mouse) -> None:
        timeline, bar = self._timeline, self._controls.rect
        if event.action == "press":
            self._scrubbing = event.button == 1 and bar is not None and event.y == bar.y
        if self._scrubbing and bar:
            timeline.seek(
                timeline.start + (timeline.end - timeline.start) * event.x / max(1, bar.width - 1)
            )
            self._scrubbing = event.action != "release"
        elif event.button in (4, 5):
            self._act("previous" if event.button == 4 else "next")
        elif event.action == "press":
            for part in self._parts:
                if part.rect and part.rect.holds(event.x, event.y):
                    self._act(part.action_at(event.x - part.rect.x, event.y - part.rect.y))
            hit = (name for name, rect in self._tiles.items() if rect.holds(event.x, event.y))
            self._current = next(hit, self._current)

    def _act(self, action: str) -> None:
        timeline, names = self._timeline, list(self._panes)
        match action.partition(":"):
            case "play", _, _:
                if timeline.moment >= timeline.end:
                    timeline.seek(timeline.start)
                self._play(playing=not self._playing)
            case verb, _, _ if verb in _SECONDS:
                timeline.seek(timeline.moment + _SECONDS[verb])
            case "next" | "previous", _, _:
                timeline.go_to(timeline.index + (1 if action == "next" else -1))
            case "open", _, index:
                timeline.go_to(int(index))
            case "faster" | "slower", _, _:
                self._speed = max(0.25, min(self._speed * (2 if action == "faster" else 0.5), 256))
            case "pane", _, _ if names:
                self._current = names[(names.index(self._current) + 1) % len(names)]
            case "zoom", _, _:
                self._view.zoom = not self._view.zoom
            case "close", _, _:
                self.leave("")

    def _update(self) -> None:
        (columns, rows), view = self.size, self._view
        area, side = view.divide(columns, rows - 1, in_panel=True)
        if side == area:  # On a narrow screen the events go below the panes.
            area = area._replace(height=max(0, area.height - _LEAST_LIST))
            side = area._replace(y=area.y + area.height, height=_LEAST_LIST)
        pages = geometry.pages(view.shown_layout, list(self._panes), area, view.main)
        page = next((page for page in pages if self._current in page), [])
        rects = geometry.tile(view.shown_layout, len(page), area, view.cuts).panes
        self._tiles = dict(zip(page, rects, strict=True)) if area.height > 2 else {}
        shown: dict[Pane, Rect] = {}
        for name, (x, y, width, height) in self._tiles.items():
            pane = self._panes[name]
            self._timeline.recordings[name].show(pane.emulator, self._timeline.moment)
            shown[pane] = Rect(
                x + 1, y + 1, min(width - 2, pane.size[0]), min(height - 2, pane.size[1])
            )
        self.painter.show(shown, [])
        for pane_view in self.painter.views.values():
            self.painter.changed(pane_view)
        self._borders.put(area)
        self._events.put(side)
        self._heading.put(Rect(0, 0, columns, 1))
        self._controls.put(Rect(0, rows - 2, columns, 2))
