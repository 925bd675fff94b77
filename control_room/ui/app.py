"""The app that one attach runs: it builds the screen, and keeps it in step with the room."""

from __future__ import annotations

import asyncio
import time

from textual.app import ComposeResult

from control_room.base.background import Bell
from control_room.config.keys import Keymap
from control_room.model.events import Event, Notice
from control_room.room.operator.local import Operator
from control_room.ui.context import ScreenContext
from control_room.ui.display.client import Client
from control_room.ui.display.driver import AttachedApp
from control_room.ui.layout import ScreenLayout
from control_room.ui.router import Router

_REST = 3
"""After an update, the room has the loop to itself for this many times as long."""


class RoomApp(AttachedApp):
    CSS = """
    Screen { layers: base dialog toast; overflow: hidden hidden; }
    Canvas { position: absolute; layer: base; }
    Dialog { layer: dialog; }
    Toasts { layer: toast; }
    """

    def __init__(self, client: Client, operator: Operator) -> None:
        super().__init__(client)
        self.desk = ScreenContext(self, operator, Keymap(operator.settings.keys))
        self.stage = ScreenLayout(self.desk)
        self._events: list[Event] = []
        self._news = Bell()
        client.on_gone = lambda: self.leave(operator.detach_hint)

    async def show(self) -> None:
        unsubscribe = self.desk.operator.subscribe(self._heard)
        try:
            await super().show()
        finally:
            unsubscribe()
            self.stage.close()

    def compose(self) -> ComposeResult:
        yield from self.stage.widgets()

    def on_mount(self) -> None:
        self.follow_terminal()
        self.stage.open()
        for warning in self.desk.operator.warnings():
            self.desk.toast(Notice(warning, "warning"))
        self.run_worker(Router(self.stage).run(), description="input")
        self.run_worker(self._follow_room(), description="events")

    def on_resize(self) -> None:
        self.call_later(self.stage.update)

    def _heard(self, event: Event) -> None:
        self._events.append(event)
        self._news.ring()

    async def _follow_room(self) -> None:
        """The first event shows at once, and a burst is drawn in a few steps."""
        while await self._news.wait():
            events, self._events = self._events, []
            began = time.monotonic()
            self.stage.take(events)
            await asyncio.sleep(_REST * (time.monotonic() - began))
