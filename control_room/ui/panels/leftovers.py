"""Shows the old messages and cut-off turns that wait for a decision after a restart."""

from __future__ import annotations

from control_room.actions.subjects.messages import ContinueLeftovers
from control_room.model import Leftover
from control_room.ui.context import ScreenContext
from control_room.ui.lines import Box, Line, Span, button, clock, flow, one_line, paragraphs
from control_room.ui.panels.panel import Panel
from control_room.ui.scrolling import Page

_ANSWERS = {"leftovers.continue": "continue", "leftovers.discard": "discard"}


class Leftovers(Panel):
    """Lists unfinished work, with buttons to continue or discard all of it."""

    ID = KEYS = "leftovers"

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self._page = Page()

    def wanted_height(self) -> int:
        """Return how many rows would show every item, or 0 if there is none."""
        number = len(self.ui.room.leftovers())
        return 4 + 2 * number if number else 0

    def box(self, width: int, height: int) -> Box:
        leftovers = self.ui.room.leftovers()
        rows = [
            row
            for leftover in leftovers
            for row in (_heading(leftover), [Span(f"  {one_line(leftover.text)}")])
        ]
        label = self.ui.keys.label
        buttons = flow((button(label(id), word, id) for id, word in _ANSWERS.items()), width, " ")
        rows, hidden = self._page.show(rows, height - len(buttons) - 1)
        title = [self.heading("Unfinished"), Span(f" {len(leftovers)}", "warning bold")]
        way = [] if self.active else [Span(self.ui.keys.describe(self.ID), "muted")]
        return Box(title, [*rows, [], *buttons], way, hidden, "warning")

    def hints(self) -> list[Line]:
        hints = [self.ui.hint(id, f"{word} all") for id, word in _ANSWERS.items()]
        return [*hints, self.ui.hint("panel.open", "read")]

    async def act(self, action: str) -> str | None:
        room = self.ui.room
        if action == "leftovers.continue":
            self.ui.ask_for(ContinueLeftovers())
        elif action == "leftovers.discard":
            self.ui.ask_for(ContinueLeftovers(discard=True))
        elif action == "panel.open":
            from control_room.ui.dialogs.reader import Reader, laid_out

            leftovers = room.leftovers()
            await Reader(self.ui, "Unfinished", laid_out(lambda w: _in_full(leftovers, w))).open()
        else:
            return await super().act(action)
        return None

    def move(self, by: int) -> None:
        self._page.top += by


def _heading(leftover: Leftover) -> Line:
    what = " was cut off" if leftover.kind == "turn" else " has an old message"
    when = Span(f"{clock(leftover.created)} ", "muted")
    return [when, Span(one_line(leftover.agent), "accent bold"), Span(what, "muted")]


def _in_full(leftovers: list[Leftover], width: int) -> list[Line]:
    return [
        row
        for leftover in leftovers
        for row in (_heading(leftover), *paragraphs(leftover.text, width, indent="  "), [])
    ][:-1]
