"""Shows a line to type in, above the items that match it."""

from __future__ import annotations

from collections.abc import Callable

from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.dialog import Dialog
from control_room.ui.editor import Editor
from control_room.ui.lines import Line, Span, rule
from control_room.ui.scrolling import Menu

_MOVES = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "tab": 1, "pageup": -10, "pagedown": 10}
_LONGEST_PASTE = 1000


class Picker(Dialog):
    """Lets the person pick an item. Enter and a click both reach `act` as `open:ITEM`."""

    CLOSES_UNASKED = True

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self.typed = Editor()
        self.menu = Menu()

    def items(self) -> list[str]:
        """Return the ids of the items that match the typed text."""
        raise NotImplementedError

    def search(self) -> None:
        """React to a change in the typed text."""
        self.menu.chosen = None

    def listing(
        self, draw: Callable[[str], list[Line]], width: int, height: int, empty: str
    ) -> list[Line]:
        """Return the search line, and below it the items as `draw` draws them."""
        query = self.typed.show(width - 2, 1, focused=True)[0][0]
        placeholder = [] if self.typed.text else [Span("type to search", "muted")]
        rows = self.menu.show(self.items(), draw, (width, max(1, height - 2)), marked=True)
        head = [[Span("› ", "key"), *query, *placeholder], rule(width)]
        return head + (rows or [[Span(f"  {empty}", "muted")]])

    async def press(self, key: str, character: str | None) -> str | None:
        item = self.menu.selected(self.items()) if key == "enter" else None
        if item:
            return await self.act(f"open:{item}")
        if key in _MOVES:
            self.wheel(_MOVES[key])
        else:
            self.typed.press(key, character)
            self.search()
        return await super().press(key, character)

    def paste(self, text: str) -> None:
        self.typed.insert(text[:_LONGEST_PASTE])
        self.search()

    def wheel(self, rows: int) -> None:
        self.menu.move(self.items(), rows)
