"""Runs a Textual app on an attached terminal, inside the room's own loop."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec

import textual.screen
from rich.console import RenderableType
from textual import events
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual._styles_cache import StylesCache
from textual.app import App
from textual.driver import Driver
from textual.geometry import Size
from textual.screen import Screen
from textual.strip import Strip

from control_room.ui.display.client import Client
from control_room.ui.display.painter import Painter

log = logging.getLogger(__name__)
P = ParamSpec("P")

# The app paces its own updates, so Textual need not wait a sixtieth of a second as well.
textual.screen.UPDATE_PERIOD = 0.002  # type: ignore[misc]


class _Driver(Driver):
    """Does no I/O: the client sets the terminal up and reads it, and the painter writes to it."""

    def write(self, data: str) -> None: ...

    def start_application_mode(self) -> None:
        # Textual has just made every task of this loop start eagerly, the room's own too.
        asyncio.get_running_loop().set_task_factory(None)

    def disable_input(self) -> None: ...

    def stop_application_mode(self) -> None: ...


class AttachedApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None

    def __init__(self, client: Client) -> None:
        super().__init__(driver_class=_Driver, ansi_color=True)
        self.client = client
        self.painter = Painter(client)
        self.failed = False
        self.onward: dict[str, str] = {}
        self.farewell = ""
        """What the person is told once the terminal is theirs again."""
        self._filters.clear()  # They follow the room's environment, and colour is the client's.
        self.painter.on_failure = self.fail

    async def show(self) -> None:
        self.client.open()
        try:
            await self.run_async(size=(self.painter.columns, self.painter.rows))
        finally:
            self.painter.close()
            StylesCache.get_inner_outer.cache_clear()  # It would keep a thousand screens' rows.

    def leave(self, farewell: str, **onward: str) -> None:
        """Exit with a message for the person. `onward` tells the client where to go next."""
        if not self.farewell:
            self.farewell, self.onward = farewell, onward
        self.exit()

    def fail(self, error: Exception) -> None:
        if not self.failed:
            self.failed = True
            log.error("The screen failed", exc_info=error)
            self.exit()

    def callback(self, function: Callable[P, object]) -> Callable[P, None]:
        """Wrap a function that is called from outside the app's tasks, so Textual finds the app."""

        def call(*args: P.args, **kwargs: P.kwargs) -> None:
            if self._running:
                try:
                    with self._context():
                        function(*args, **kwargs)
                except Exception as error:
                    self.fail(error)

        return call

    def follow_terminal(self) -> None:
        """Start to heed resizes, and the painter's calls for a whole frame."""
        self.painter.on_stale = self.callback(self.screen.refresh)
        self.client.on_resize = self.callback(self._resized)
        if self.client.size != self.size:
            self._resized()

    def _resized(self) -> None:
        size = Size(*self.client.size)
        self.post_message(events.Resize(size, size))
        self.painter.forget()

    def _handle_exception(self, error: Exception) -> None:
        self.fail(getattr(error, "error", error))

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        if self._running and not self._batch_count and renderable is not None:
            self.painter.frame(_strips(renderable))


def _strips(update: RenderableType) -> Iterator[tuple[int, int, Strip]]:
    if isinstance(update, LayoutUpdate):
        for y, line in enumerate(update.strips, update.region.y):
            x = update.region.x
            for strip in line:
                yield x, y, strip
                x += strip.cell_length
    elif isinstance(update, ChopsUpdate):
        for y, start, stop in update.spans:
            for end, (x, chop) in zip(update.chop_ends[y], update.chops[y].items(), strict=False):
                if chop is not None and x < stop and end > start:
                    yield x, y, chop
