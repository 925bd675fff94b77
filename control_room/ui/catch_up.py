"""Opens the summary when the person returns, unless they have started to type."""

from __future__ import annotations

import time
from collections.abc import Callable

from control_room.model.events import Notice
from control_room.ui.answer_guard import SETTLE
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.summary import SummaryPage


class CatchUp:
    """Decides whether the summary may open by itself, and whether it may stay.

    A key that comes before the person can have seen the page was meant for the pane. The page then
    gives way, and a notice names the key that opens it.
    """

    def __init__(self, ui: ScreenContext, is_at_pane: Callable[[], bool]) -> None:
        self._ui = ui
        self._is_at_pane = is_at_pane
        self._loader = Loader(ui, self._open)
        self._wanted = False
        self._page: SummaryPage | None = None
        self._seen_from = 0.0

    def arrive(self) -> None:
        """Record that the person has attached, or has come back to the window."""
        if self._ui.absence.arrive():
            self._wanted = True
            self._loader.request()

    def note_key(self, *, is_escape: bool) -> None:
        """Record a key or a paste, before it is routed."""
        self._wanted = False
        page, self._page = self._page, None
        if page and not is_escape and time.monotonic() < self._seen_from:
            page.close()
            self._offer()

    async def _open(self) -> None:
        if any(isinstance(dialog, SummaryPage) for dialog in self._ui.dialogs):
            return
        page = await SummaryPage.fetch(self._ui)
        if self._wanted and self._is_at_pane():
            await page.open()
        if self._wanted and self._ui.dialogs == [page]:
            self._ui.changed()
            self._page, self._seen_from = page, time.monotonic() + SETTLE
        else:
            page.close()
            self._offer()

    def _offer(self) -> None:
        key = self._ui.keys.describe("summary")
        self._ui.say(Notice(f"{key} shows what happened while you were away."))
