"""Shows the summary, which stays until it is closed."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from control_room.actions.subjects.summary import ViewSummary
from control_room.model.events import (
    AgentChanged,
    Event,
    InboxChanged,
    LinkChanged,
    LinkedAgentsChanged,
    MessageChanged,
    SpendingChanged,
    TaskChanged,
    TeamChanged,
    ThreadWritten,
)
from control_room.model.summary import Summary
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.dialog import Dialog
from control_room.ui.lines import Box, Span, hint, joined
from control_room.ui.scrolling import Page, step
from control_room.ui.summary_rows import summary_rows

_FOLLOWED = (
    AgentChanged,
    InboxChanged,
    LinkChanged,
    LinkedAgentsChanged,
    MessageChanged,
    SpendingChanged,
    TaskChanged,
    TeamChanged,
    ThreadWritten,
)
_BETWEEN_LOADS = 0.3
_BETWEEN_GIT_LOADS = 10.0


class SummaryPage(Dialog):
    """Shows a summary, and keeps it up to date. Escape closes it, and so does any command.

    No letter and no Enter closes it, since what was typed after that would reach a pane or a card.
    """

    WIDTH = 120
    CLOSES_UNASKED = True

    def __init__(self, ui: ScreenContext, summary: Summary) -> None:
        super().__init__(ui)
        self._summary = summary
        self._page = Page()
        self._was_typed_at = False
        self._loader = Loader(ui, self._load)
        self._git_loader = Loader(ui, self._load_git)

    @classmethod
    async def fetch(cls, ui: ScreenContext) -> SummaryPage:
        """Return the page without waiting for git, whose figures follow once it is open."""
        return cls(ui, await ui.do(ViewSummary(asks_git=False)))

    def on_mount(self) -> None:
        self._git_loader.request()
        self.set_interval(_BETWEEN_GIT_LOADS, self._git_loader.request)

    async def _load(self) -> None:
        self._summary = await self.ui.do(ViewSummary(self._summary.since, asks_git=False))
        self.ui.changed()
        await asyncio.sleep(_BETWEEN_LOADS)

    async def _load_git(self) -> None:
        await self.ui.do(ViewSummary(self._summary.since))
        self._loader.request()

    def take(self, events: Sequence[Event]) -> None:
        if any(isinstance(event, _FOLLOWED) for event in events):
            self._loader.request()

    def box(self, width: int, height: int) -> Box:
        rows, foot = self._page.show(summary_rows(self._summary, width, height), height)
        if self._was_typed_at:
            close = self.ui.keys.label("dialog.cancel")
            foot = [Span(f"What you typed went nowhere. {close} closes this.", "warning bold")]
        keys = [self.ui.hint("dialog.cancel", "close")]
        if self._summary.inbox_size:
            keys.insert(0, hint(self.ui.keys.describe("approvals"), "inbox", "approvals"))
        return Box([Span(f"Summary {self._summary.period}")], rows, joined(keys), foot)

    async def press(self, key: str, character: str | None) -> str | None:
        rows = step(self.ui.keys.action("panel", key), max(1, self._page.height - 1))
        self._page.top += rows
        self._was_typed_at = not rows
        return await super().press(key, character)

    def paste(self, text: str) -> None:
        self._was_typed_at = True

    async def act(self, action: str) -> str | None:
        if action.startswith("dialog."):
            return await super().act(action)
        self.close()
        return action

    def wheel(self, rows: int) -> None:
        self._page.top += rows
