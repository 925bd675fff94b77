"""Places the parts of the screen, and tracks which one has the keyboard."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from control_room.model.events import Alert, Event, Notice, SettingsChanged, TeamChanged
from control_room.ui import footer
from control_room.ui.bars import Footer, StatusBar
from control_room.ui.canvas import Canvas
from control_room.ui.catch_up import CatchUp
from control_room.ui.context import ScreenContext
from control_room.ui.display.pane_view import PaneView
from control_room.ui.geometry import Rect
from control_room.ui.panels.approvals import Approvals
from control_room.ui.panels.channels import Channels
from control_room.ui.panels.panel import Panel
from control_room.ui.panels.tasks import TaskList
from control_room.ui.panels.threads import Threads
from control_room.ui.terminal_sync import TerminalSync
from control_room.ui.tiles import Tiles
from control_room.ui.toasts import Toasts

if TYPE_CHECKING:
    from control_room.ui.copying import CopyMode

_LEAST_LIST = 8
"""Rows that a long request leaves to the panel below it."""


class ScreenLayout:
    def __init__(self, ui: ScreenContext) -> None:
        self.ui = ui
        self.painter = ui.app.painter
        self.terminal_sync = TerminalSync(ui)
        self.tiles = Tiles(ui)
        self.approvals = Approvals(ui)
        self.channels = Channels(ui)
        self.threads = Threads(ui)
        self.tasks = TaskList(ui)
        self._tabs = (self.channels, self.threads, self.tasks)
        self.panels = {p.ID: p for p in (self.approvals, *self._tabs)}
        self.status = StatusBar(ui)
        self.footer = Footer(
            ui, lambda: footer.keys(ui, self.panel, self.copying, prefixed=self.prefixed)
        )
        self.toasts = Toasts(ui)
        self.catch_up = CatchUp(ui, lambda: not (self.panel or self.copying or ui.dialogs))
        self.panel: Panel | None = None
        """The panel that has the keyboard; None while a pane has it."""
        self.prefixed = False
        self.copying: CopyMode | None = None
        self.side: Rect | None = None
        self._open = False
        ui.changed, ui.toast = ui.app.callback(self.update), ui.app.callback(self._toast)

    def widgets(self) -> list[Canvas]:
        """Return every widget, from the bottom layer up."""
        fixed = [self.tiles, *self.panels.values(), self.status, self.footer]
        return [*fixed, *cast(list[Canvas], self.ui.dialogs), self.toasts]

    def open(self) -> None:
        self._open = True
        self.terminal_sync.apply()
        self.approvals.take([])
        self.update()
        self.ui.alerts.arrive()
        self.catch_up.arrive()

    def close(self) -> None:
        self._open = False
        self.terminal_sync.close()
        self.ui.alerts.leave()
        self.ui.absence.leave(detached=True)
        self.ui.remember()

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Notice):
                self.ui.notices.append((time.time(), event))
                self.toasts.add(event)
            elif isinstance(event, Alert):
                self.terminal_sync.alert(event.text)
            elif isinstance(event, TeamChanged):
                self.terminal_sync.apply()
            elif isinstance(event, SettingsChanged):
                self.ui.follow_settings()
                self.terminal_sync.apply()
        for widget in self.widgets():
            widget.take(events)
        self.update()

    def _toast(self, notice: Notice) -> None:
        if self._open:
            self.toasts.add(notice)
            self.update()

    # Focus

    @property
    def view(self) -> PaneView | None:
        """The current pane, if it is on the screen."""
        agent = self.tiles.current
        return self.painter.views.get(agent.pane) if agent else None

    @property
    def typing_view(self) -> PaneView | None:
        """The pane that a key would go to."""
        return None if self.panel or self.ui.dialogs else self.view

    def go_to_panel(self, panel: Panel | None) -> None:
        if self.panel and self.panel is not panel:
            self.panel.left()
            self.panel.active = False
        self.panel, self.tiles.active = panel, panel is None
        if panel:
            panel.active = True
            if panel in self._tabs:
                self.ui.view.threads = panel is self.threads
                self.ui.view.tasks = panel is self.tasks
            panel.entered()

    def go_to_agent(self, name: str) -> None:
        self.go_to_panel(None)
        self.ui.view.current = name

    # Layout

    def update(self) -> None:
        """Lay the screen out again from the current state. Only what has changed is painted."""
        if not self._open:
            return
        columns, rows = self.ui.app.size
        area, self.side = self.ui.view.divide(columns, rows, in_panel=self.panel is not None)
        alone = self.side == area
        rects = self.tiles.lay_out(area, hidden=alone)
        self._lay_out_panels()
        for dialog in self.ui.dialogs:
            dialog.lay_out()
        self.toasts.lay_out(area, low=alone)
        above = [*(dialog.rect for dialog in self.ui.dialogs), self.toasts.rect]
        covers = [rect for rect in above if rect]
        self.painter.show(rects, covers)
        if self.copying and (self.copying.view is not self.view or self.panel):
            self.stop_copying()
        self.tiles.put(None if alone else area)
        self.status.put(Rect(0, 0, columns, 1))
        self.footer.put(Rect(0, rows - 1, columns, 1))
        self.painter.focus(self.typing_view)
        self.terminal_sync.follow_focus(self.typing_view)
        self.terminal_sync.follow_title()

    def stop_copying(self) -> None:
        if self.copying:
            self.copying.end()
            self.copying = None

    def _shown_tab(self) -> Panel:
        if self.ui.view.tasks:
            return self.tasks
        return self.threads if self.ui.view.threads else self.channels

    def _lay_out_panels(self) -> None:
        heights: dict[Panel, int] = {}
        if side := self.side:
            listing = self._shown_tab()
            left = side.height
            least = left // 2 if self.panel is listing else _LEAST_LIST
            wanted = self.approvals.wanted_height(side.width)
            if self.panel is self.approvals and wanted > left - least and left < 4 * _LEAST_LIST:
                least = 0  # On a small screen, the request in hand comes first.
            heights[self.approvals] = min(wanted, max(3, left - least))
            heights[listing] = left - sum(heights.values())
        y = self.side.y if self.side else 0
        for panel in self.panels.values():
            height = heights.get(panel, 0)
            panel.put(self.side._replace(y=y, height=height) if self.side and height > 2 else None)
            y += height
