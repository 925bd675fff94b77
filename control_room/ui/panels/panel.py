"""Defines what the side panels share: a frame, focus, and keys that stand for actions."""

from __future__ import annotations

from typing import ClassVar

from control_room.ui.canvas import Canvas
from control_room.ui.context import ScreenContext
from control_room.ui.lines import Box, Line, Span, frame, hint
from control_room.ui.scrolling import step


class Panel(Canvas):
    """Draws a framed side panel, and turns its keys into actions."""

    ID: ClassVar[str]
    """The id of the key that leads here."""
    TITLE: ClassVar[str] = ""
    """Its name on the screen, if that is not its id."""
    KEYS: ClassVar[str] = "panel"
    """The context of the keys that work here."""

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self.active = False

    def box(self, width: int, height: int) -> Box:
        """Return the content for this much room inside the frame."""
        raise NotImplementedError

    def hints(self) -> list[Line]:
        """Return the keys that the footer shows while this panel has the focus."""
        raise NotImplementedError

    def move(self, by: int) -> None:
        """Move the selection or the view by some rows."""
        raise NotImplementedError

    def entered(self) -> None:
        """React to getting the focus. This may be called again while the panel has it."""

    def left(self) -> None:
        """React to losing the focus."""

    def draw(self, width: int, height: int) -> list[Line]:
        box = self.box(width - 4, height - 2)
        if self.active:
            box = box._replace(style="accent")
        return frame(box, width, height, heavy=self.active)

    def heading(self, text: str) -> Span:
        """Return the panel's title, which a click focuses."""
        return Span(text, "accent bold" if self.active else "bold", self.ID)

    def arrows(self, back: str, forth: str, text: str) -> Line:
        """Return one hint for a pair of opposite keys."""
        label = self.ui.keys.label
        return hint(f"{label(back)}{label(forth)}", text, forth)

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action(self.KEYS, key)
        return await self.act(id) if id else None

    async def act(self, action: str) -> str | None:
        if by := step(action, self.page_step()):
            self.move(by)
            return None
        return action

    def page_step(self) -> int:
        """Return how far Page Up and Page Down move."""
        return 5

    def wheel(self, rows: int) -> None:
        self.move(1 if rows > 0 else -1)


def tabs(panel: Panel) -> Line:
    """Return the title of the frame that Channels, Threads and Tasks share."""

    def tab(id: str) -> Span:
        return panel.heading(id.title()) if id == panel.ID else Span(id.title(), "muted", id)

    divider = Span(" │ ", "border")
    return [tab("channels"), divider, tab("threads"), divider, tab("tasks")]
