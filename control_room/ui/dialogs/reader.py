"""Shows a long text in a dialog that scrolls."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from control_room.model.events import Event
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.dialog import Dialog
from control_room.ui.lines import Box, Line, Span, joined, one_line
from control_room.ui.scrolling import FAR, Page, step

Source = Callable[[int], Awaitable[list[Line]]]
"""Gives the rows for a width."""


def laid_out(rows: Callable[[int], list[Line]]) -> Source:
    """Return a source that runs in a thread, since wrapping a long text would block the loop."""
    return lambda width: asyncio.to_thread(rows, width)


class Reader(Dialog):
    """Shows the rows from a source, and reloads them on each event that `follows` accepts."""

    WIDTH = 130
    CLOSES_UNASKED = True

    def __init__(
        self,
        ui: ScreenContext,
        title: str,
        source: Source,
        *,
        follows: Callable[[Event], bool] = lambda _: False,
        from_end: bool = False,
        reply: Callable[[], str] | None = None,
    ) -> None:
        super().__init__(ui)
        self._title, self._source, self._follows = one_line(title), source, follows
        self._from_end, self._reply = from_end, reply
        self._text: list[Line] = []
        self._width = 0
        self._page = Page()
        self._loader = Loader(ui, self._load)

    async def open(self) -> None:
        await self._load()
        await super().open()

    async def _load(self) -> None:
        self._width = self.inner_width
        text = await self._source(self._width)
        if self._from_end and self._page.top + self._page.height >= len(self._text):
            self._page.top = FAR
        self._text = text
        self.ui.changed()

    def take(self, events: Sequence[Event]) -> None:
        if any(map(self._follows, events)):
            self._loader.request()

    def box(self, width: int, height: int) -> Box:
        if width != self._width:
            self._loader.request()
        rows, hidden = self._page.show(self._text, height)
        reply = self.ui.hint("channels.reply", "reply") if self._reply else []
        close = self.ui.hint("dialog.cancel", "close")
        return Box([Span(self._title)], rows, joined([reply, close]), hidden)

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action("channels", key)
        if id == "channels.reply":
            return await self.act(id)
        if id == "panel.help" or key == "q":
            self.close()
        self._page.top += step(id, max(1, self._page.height - 1))
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        if action == "channels.reply" and self._reply:
            self.close()
            return self._reply()
        return await super().act(action)

    def wheel(self, rows: int) -> None:
        self._page.top += rows
