"""Builds the screen for one attach, and keeps it in step with the room."""

from __future__ import annotations

import asyncio
import time

from textual.app import ComposeResult

from control_room.base.background import Wakeup
from control_room.model.events import Event, Notice
from control_room.room.alerts.triggers import AlertTriggers
from control_room.room.history.absence import Absence
from control_room.room.operator.dispatcher import LocalOperator
from control_room.room.operator.saved_view import SavedView
from control_room.ui.context import ScreenContext
from control_room.ui.display.client import Client
from control_room.ui.display.driver import AttachedApp
from control_room.ui.layout import ScreenLayout
from control_room.ui.router import Router

_REST = 3
"""After updates, the room has the loop to itself for this many times as long."""
_SAVED_REST = 0.05
"""How many seconds of earlier rest count, so that a few updates in a row need not wait."""


class RoomApp(AttachedApp):
    CSS = """
    Screen { layers: base dialog toast; overflow: hidden hidden; }
    Canvas { position: absolute; layer: base; }
    Dialog { layer: dialog; }
    Toasts { layer: toast; }
    """

    def __init__(
        self,
        client: Client,
        operator: LocalOperator,
        saved_view: SavedView,
        alerts: AlertTriggers,
        absence: Absence,
    ) -> None:
        super().__init__(client)
        self.ui = ScreenContext(self, operator, saved_view, alerts, absence)
        self.ui.view.current = client.pane or self.ui.view.current
        self.layout = ScreenLayout(self.ui)
        self._events: list[Event] = []
        self._has_events = Wakeup()
        client.on_gone = lambda: self.leave(operator.state.paths.detach_hint())

    async def show(self) -> None:
        unsubscribe = self.ui.room.subscribe(self._queue_event)
        try:
            await super().show()
        finally:
            unsubscribe()
            self.layout.close()

    def compose(self) -> ComposeResult:
        yield from self.layout.widgets()

    def on_mount(self) -> None:
        self.follow_terminal()
        self.layout.open()
        for warning in self.ui.room.warnings():
            self.ui.toast(Notice(warning, "warning"))
        self.ui.tell_of_overridden_modes()
        self.run_worker(Router(self.layout).run(), description="input")
        self.run_worker(self._follow_room(), description="events")

    def on_resize(self) -> None:
        self.call_later(self.layout.update)

    def _queue_event(self, event: Event) -> None:
        self._events.append(event)
        self._has_events.wake()

    async def _follow_room(self) -> None:
        """Pass the room's events to the screen: the first at once, and a burst in a few steps."""
        rested = 0.0
        while await self._has_events.wait():
            events, self._events = self._events, []
            began = time.monotonic()
            self.layout.take(events)
            ended = time.monotonic()
            rested = max(rested, began - _SAVED_REST) + (1 + _REST) * (ended - began)
            await asyncio.sleep(max(0, rested - ended))
