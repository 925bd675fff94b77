"""Scrolls, selects and searches in a pane's history.

Places are tracked by the emulator, so they stay on their text as lines are added and reflowed.
"""

from __future__ import annotations

from typing import Any, Literal

from control_room.terminal import ghostty
from control_room.terminal.emulator import Emulator
from control_room.terminal.ghostty import ffi, lib

Place = tuple[int, int]
"""A column, and a row counted from the oldest line."""
Unit = Literal["cell", "word", "line"]
_SCREEN = lib.GHOSTTY_POINT_TAG_SCREEN


class Viewport:
    """Holds the reader's scroll position, selection and search in one pane."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._marks: dict[str, Any] = {}
        self._search: Any = None
        self.selected = False

    # Scrolling

    @property
    def scrolled(self) -> bool:
        return not self._emulator.get("VIEWPORT_ACTIVE", "bool")

    @property
    def top(self) -> int:
        return int(self._emulator.get("SCROLLBAR", "GhosttyTerminalScrollbar").offset)

    @property
    def total(self) -> int:
        return int(self._emulator.get("TOTAL_ROWS", "size_t"))

    def scroll(self, rows: int) -> None:
        ghostty.scroll_viewport(self._emulator.handle, lib.GHOSTTY_SCROLL_VIEWPORT_DELTA, rows)

    def show(self, row: int) -> None:
        """Scroll as little as brings a row into view."""
        top = self.top
        self.scroll(min(0, row - top) or max(0, row - top - self._emulator.size[1] + 1))

    def reset(self) -> None:
        """Go back to the live screen, with nothing selected."""
        ghostty.scroll_viewport(self._emulator.handle, lib.GHOSTTY_SCROLL_VIEWPORT_BOTTOM)
        self._select(None)
        for handle in (*self._marks.values(), self._search):
            self._emulator.disown(handle)
        self._marks, self._search = {}, None

    # Places

    def clamp(self, x: int, y: int) -> Place:
        return max(0, min(x, self._emulator.size[0] - 1)), max(0, min(y, self.total - 1))

    def mark(self, name: str, place: Place) -> None:
        self._emulator.disown(self._marks.pop(name, None))
        out = ffi.new("GhosttyTrackedGridRef*")
        point = ghostty.point(_SCREEN, *self.clamp(*place))
        if not ghostty.grid_ref_track(self._emulator.handle, point, out):
            self._marks[name] = self._emulator.adopt(
                ffi.gc(out[0], lib.ghostty_tracked_grid_ref_free)
            )

    def place(self, name: str) -> Place | None:
        """Return where a mark is, or None if it was not set or its line has left the history."""
        out = ffi.new("GhosttyPointCoordinate*")
        if name not in self._marks or lib.ghostty_tracked_grid_ref_point(
            self._marks[name], _SCREEN, out
        ):
            return None
        return self.clamp(out.x, out.y)

    def characters(self, row: int) -> str:
        """Return one character for each cell of a row."""
        points, count = ffi.new("uint32_t[64]"), ffi.new("size_t*")
        ref, found = self._ref((0, row)), []
        for ref.x in range(self._emulator.size[0]):
            lib.ghostty_grid_ref_graphemes(ref, points, len(points), count)
            found.append(chr(points[0]) if count[0] else " ")
        return "".join(found)

    # Selecting

    def select(self, one: Place, other: Place, unit: Unit = "cell") -> None:
        first, last = sorted((self.clamp(*one), self.clamp(*other)), key=lambda place: place[::-1])
        selection = ghostty.sized("GhosttySelection")
        selection.start = self._widen(first, unit)[0].start
        selection.end = self._widen(last, unit)[0].end
        self._select(selection)

    def deselect(self) -> None:
        self._select(None)

    def text(self) -> str:
        """Return the selected text, with wrapped lines joined."""
        return self._emulator.format(ffi.NULL, unwrap=True) if self.selected else ""

    def _select(self, selection: Any) -> None:
        self.selected = selection is not None
        option = lib.GHOSTTY_TERMINAL_OPT_SELECTION
        lib.ghostty_terminal_set(self._emulator.handle, option, selection or ffi.NULL)

    def _widen(self, place: Place, unit: Unit) -> Any:
        found, ref = ghostty.sized("GhosttySelection"), self._ref(place)
        if unit != "cell":
            options = ghostty.sized(f"GhosttyTerminalSelect{unit.title()}Options")
            options.ref = ref[0]
            widen = getattr(lib, f"ghostty_terminal_select_{unit}")
            if not widen(self._emulator.handle, options, found):
                return found
        found.start = found.end = ref[0]
        return found

    def _ref(self, place: Place) -> Any:
        return self._emulator.ref(*place, _SCREEN)

    # Searching

    def find(self, needle: str, *, older: bool) -> tuple[Place, int, int] | None:
        """Select the next match. Return its place, its number from the newest, and the count."""
        if self._search is None:
            self._search = self._emulator.adopt(ghostty.handle("search", self._emulator.handle))
        search, text = self._search, ffi.new("uint8_t[]", needle.encode())
        wanted = ffi.new("GhosttyString*", (text, len(text) - 1))
        lib.ghostty_search_set(search, lib.GHOSTTY_SEARCH_OPT_NEEDLE, wanted)
        lib.ghostty_search_run(search)
        step = lib.GHOSTTY_SEARCH_OPT_SELECT_NEXT if older else lib.GHOSTTY_SEARCH_OPT_SELECT_PREV
        match, at = ghostty.sized("GhosttySelection"), ffi.new("GhosttyPointCoordinate*")
        if lib.ghostty_search_set(search, step, ffi.NULL) or lib.ghostty_search_get(
            search, lib.GHOSTTY_SEARCH_DATA_SELECTED_MATCH, match
        ):
            return None
        index, total = ffi.new("size_t*"), ffi.new("size_t*")
        lib.ghostty_search_get(search, lib.GHOSTTY_SEARCH_DATA_SELECTED_INDEX, index)
        lib.ghostty_search_get(search, lib.GHOSTTY_SEARCH_DATA_TOTAL_MATCHES, total)
        start = ffi.addressof(match, "start")
        lib.ghostty_terminal_point_from_grid_ref(self._emulator.handle, start, _SCREEN, at)
        self._select(match)
        return (at.x, at.y), index[0] + 1, total[0]
