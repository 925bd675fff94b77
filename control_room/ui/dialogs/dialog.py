"""Defines the framed box in the middle of the screen that takes all input until it closes."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from control_room.ui.canvas import Canvas
from control_room.ui.context import ScreenContext
from control_room.ui.geometry import Rect
from control_room.ui.lines import Box, Line, Span, button, frame, joined, paragraphs
from control_room.ui.scrolling import Page, step

_LEAST_BESIDE = 8


class Dialog(Canvas):
    """Draws a box over the panes. A subclass gives its content and its keys."""

    WIDTH: ClassVar[int] = 76
    MARGIN: ClassVar[int] = 1
    """How many rows the dialog leaves free above and below."""
    CLOSES_UNASKED: ClassVar[bool] = False
    """Whether a click outside it, or a command, closes it. It must hold nothing to lose."""

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self._box = Box([], [])

    def box(self, width: int, height: int) -> Box:
        """Return the content, in at most this many rows."""
        raise NotImplementedError

    @property
    def inner_width(self) -> int:
        """The columns inside the frame. A dialog leaves no sliver of a pane at its sides."""
        columns = self.ui.app.size.width
        return max(8, (self.WIDTH if columns - self.WIDTH >= _LEAST_BESIDE else columns) - 4)

    async def open(self) -> None:
        if self.ui.app.farewell or self.ui.app.failed:
            return  # The person left while its content was being fetched.
        await self.ui.app.screen.mount(self)
        self.ui.dialogs.append(self)

    def close(self) -> None:
        if self in self.ui.dialogs:
            self.ui.dialogs.remove(self)
            self.put(None)
            self.remove()

    def lay_out(self) -> None:
        """Compute the content, and place the dialog on the screen."""
        columns, rows = self.ui.app.size
        self._box = self.box(self.inner_width, max(1, rows - 2 - 2 * self.MARGIN))
        width, height = self.inner_width + 4, len(self._box.rows) + 2
        # A short dialog hangs from a fixed row, so that it does not jump as it grows.
        top = max(0, min(rows // 5, (rows - height) // 2))
        self.put(Rect((columns - width) // 2, top, width, height))

    def draw(self, width: int, height: int) -> list[Line]:
        title = [span._replace(style=span.style or "accent bold") for span in self._box.title]
        style = "accent" if self._box.style == "border" else self._box.style
        return frame(self._box._replace(title=title, style=style), width, height, heavy=True)

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action("dialog", key)
        return await self.act(id) if id else None

    async def act(self, action: str) -> str | None:
        if action == "dialog.cancel":
            self.close()
        return None


class YesOrNo(Dialog):
    """Asks yes or no about rows that scroll. Only `y` agrees, as Enter is easily pressed twice."""

    CLOSES_UNASKED = True

    def __init__(self, ui: ScreenContext, verb: str, on_yes: Callable[[], None]) -> None:
        super().__init__(ui)
        self._verb, self._on_yes = verb, on_yes
        self._page = Page()

    def above_buttons(self, rows: list[Line], height: int) -> tuple[list[Line], Line]:
        """Return the rows in view with the buttons below them, and a note of the hidden ones."""
        buttons = [button("y", self._verb, "yes", "alarm"), button("n", "cancel", "dialog.cancel")]
        shown, hidden = self._page.show(rows, height - 2)
        return [*shown, [], joined(buttons)], hidden

    def wheel(self, rows: int) -> None:
        self._page.top += rows

    async def press(self, key: str, character: str | None) -> str | None:
        if key in ("y", "n"):
            return await self.act("yes" if key == "y" else "dialog.cancel")
        self.wheel(step(self.ui.keys.action("panel", key), self._page.height))
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        if action != "yes":
            return await super().act(action)
        self.close()
        self._on_yes()
        return None


class Confirm(YesOrNo):
    """Asks whether to do what a short text describes."""

    WIDTH = 60

    def __init__(
        self, ui: ScreenContext, title: str, text: str, verb: str, on_yes: Callable[[], None]
    ) -> None:
        super().__init__(ui, verb, on_yes)
        self._title, self._text = title, text

    def box(self, width: int, height: int) -> Box:
        rows, hidden = self.above_buttons(paragraphs(self._text, width), height - 1)
        return Box([Span(self._title, "error bold")], [[], *rows], foot=hidden, style="error")
