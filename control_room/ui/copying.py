"""Moves through a pane's history by keyboard, to read, search and copy while the program runs.

The program runs on.
"""

from __future__ import annotations

import re

from control_room.terminal.render import Cursor
from control_room.terminal.viewport import Place, Unit
from control_room.ui.context import ScreenContext
from control_room.ui.display.pane_view import PaneView
from control_room.ui.editor import Editor
from control_room.ui.lines import Line, Span, hint, one_line
from control_room.ui.scrolling import FAR

_STEPS = {
    "left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1), "line_start": (-FAR, 0),
    "top": (-FAR, -FAR), "bottom": (-FAR, FAR),
}  # fmt: skip
_PAGES = {"page_up": -1.0, "page_down": 1.0, "half_up": -0.5, "half_down": 0.5}
_DONE = "scroll_end"


class CopyMode:
    """Holds the cursor, selection and search of one pane's copy mode."""

    def __init__(self, ui: ScreenContext, view: PaneView) -> None:
        self.view = view
        self._ui = ui
        self._viewport = viewport = view.viewport
        self._unit: Unit | None = None
        self._query: Editor | None = None
        self._needle = ""
        self._older = True
        self._found = ""
        x, y = (0, view.rect.height - 1) if viewport.scrolled else view.pane.cursor
        view.own_cursor = self._cursor
        self._go((x, viewport.top + y))

    def end(self) -> None:
        self.view.own_cursor = None
        if not self.view.pane.emulator.closed:
            self._viewport.reset()
            self._repaint()

    # Input

    def press(self, key: str, character: str | None) -> str | None:
        if self._query is None:
            id = self._ui.keys.action("copy", key)
            return self.act(id) if id else None
        if key == "enter":
            self._needle, self._query = self._query.text or self._needle, None
            self._find(older=self._older)
        elif key in ("escape", "ctrl+c"):
            self._query = None
        else:
            self._query.press(key, character)
        return None

    def paste(self, text: str) -> None:
        if self._query:
            self._query.insert(text[:1000])

    def scroll(self, rows: int) -> None:
        x, y = self._place
        self._viewport.scroll(rows)
        self._go((x, y + rows))

    def act(self, id: str) -> str | None:
        name, (x, y) = id.removeprefix("copy."), self._place
        match name:
            case _ if name in _STEPS:
                self._go((x + _STEPS[name][0], y + _STEPS[name][1]))
            case _ if name in _PAGES:
                self.scroll(int(_PAGES[name] * max(2, self.view.rect.height - 1)))
            case "line_end":
                self._go((len(self._viewport.characters(y).rstrip()) - 1, y))
            case "word" | "word_back" | "word_end":
                self._go(self._word(name))
            case "select" | "select_lines":
                unit: Unit = "cell" if name == "select" else "line"
                if self._unit is None:
                    self._viewport.mark("anchor", (x, y))
                self._unit = None if unit == self._unit else unit
                self._go((x, y))
            case "search_up" | "search_down":
                self._query, self._older = Editor(), name == "search_up"
            case "next" | "previous":
                self._find(older=self._older == (name == "next"))
            case "copy":
                if not self._viewport.selected:
                    self._viewport.select((x, y), (x, y), "line")
                self._ui.copy(self._viewport.text())
                return _DONE
            case "leave":
                return _DONE
        return None

    def footer(self) -> tuple[Line, list[Line], list[Line]]:
        ui = self._ui
        if self._query:
            heading = Span(f" Search {'up' if self._older else 'down'} ", "attention bold")
            text = self._query.show(40, 1, focused=True)[0][0]
            return [heading, Span(" "), *text], [], [hint("Enter", "find"), hint("Esc", "cancel")]
        heading = Span(f" {'Selecting' if self._unit else 'Scrolling'} ", "attention bold")
        hints = [
            [Span(self._found, "warning")] if self._found else [],
            ui.hint("copy.next", "next") if self._needle else [],
            ui.hint("copy.search_up", "search"),
            ui.hint("copy.select", "select"),
            ui.hint("copy.copy", "copy"),
            ui.hint("copy.select_lines", "lines"),
            ui.hint("copy.page_up", "page"),
            ui.hint("copy.top", "top"),
        ]
        return [heading], [line for line in hints if line], [ui.hint("copy.leave", "leave")]

    # The cursor

    @property
    def _place(self) -> Place:
        return self._viewport.place("cursor") or (0, self._viewport.top)

    def _cursor(self) -> Cursor:
        x, y = self._place
        return Cursor(x, max(0, min(y - self._viewport.top, self.view.rect.height - 1)), 2)

    def _go(self, place: Place, *, keep_selection: bool = False) -> None:
        viewport, place = self._viewport, self._viewport.clamp(*place)
        viewport.mark("cursor", place)
        viewport.show(place[1])
        if self._unit:
            viewport.select(viewport.place("anchor") or (0, 0), place, self._unit)
        elif not keep_selection:
            viewport.deselect()
        self._repaint()

    def _repaint(self) -> None:
        self.view.refresh()
        self._ui.app.painter.changed(self.view)

    def _word(self, which: str) -> Place:
        x, y = self._place
        words = list(re.finditer(r"\S+", self._viewport.characters(y)))
        stops = [word.end() - 1 if which == "word_end" else word.start() for word in words]
        if which == "word_back":
            return next(((stop, y) for stop in reversed(stops) if stop < x), (FAR, y - 1))
        return next(((stop, y) for stop in stops if stop > x), (0, y + 1))

    def _find(self, *, older: bool) -> None:
        if not self._needle:
            return
        needle = one_line(self._needle, 30)
        if found := self._viewport.find(self._needle, older=older):
            self._found = f"{needle}: {found[1]} of {found[2]}"
            self._go(found[0], keep_selection=True)
        else:
            self._found = f"{needle}: not found"
