"""Holds how the person left the screen, and the layout that follows. It needs no Textual."""

from __future__ import annotations

import logging

import msgspec

from control_room.config.settings import Layout, Settings, Theme
from control_room.model.events import Event, TeamChanged
from control_room.room.operator.saved_view import SavedView
from control_room.room.operator.state import LiveState
from control_room.ui import geometry
from control_room.ui.geometry import Rect

log = logging.getLogger(__name__)


class View(msgspec.Struct):
    layout: Layout = "grid"
    theme: Theme = "auto"
    configured: tuple[str, str] = ("", "")
    """The layout and theme that the settings had. A change there overrides the remembered one."""
    current: str = ""
    main: str = ""
    zoom: bool = False
    cuts: dict[str, list[float]] = msgspec.field(default_factory=dict)
    side: bool = True
    side_width: int | None = None
    threads: bool = False
    tasks: bool = False
    """With `threads`, which tab is shown in place of Channels."""
    filter: str = "all"
    visited: str = ""
    """The linked room whose panes were shown last."""
    told: list[str] = msgspec.field(default_factory=list)
    """The notes that are shown only once, and have been."""

    @property
    def shown_layout(self) -> Layout:
        return "single" if self.zoom else self.layout

    def divide(self, columns: int, rows: int, *, in_panel: bool) -> tuple[Rect, Rect | None]:
        """Return the panes' area and the panels'. On a narrow screen they take turns."""
        body = Rect(0, 1, columns, max(0, rows - 2))
        if columns < geometry.NARROW:
            return body, body if in_panel else None
        if not self.side and not in_panel:
            return body, None
        width = geometry.side_width(columns, self.side_width)
        return body._replace(width=columns - width), body._replace(x=columns - width, width=width)


def saved_view(saved: object) -> View:
    try:
        return msgspec.convert(saved, View)
    except msgspec.ValidationError as error:
        log.warning("The remembered layout is unusable, so the default is shown: %s", error)
        return View()


def recall(saved: object, settings: Settings) -> View:
    """Return the saved view, with any layout or theme that the settings have changed since."""
    view = saved_view(saved)
    if view.configured[0] != settings.layout:
        view.layout = settings.layout
    if view.configured[1] != settings.theme:
        view.theme = settings.theme
    view.configured = (settings.layout, settings.theme)
    return view


def size_first_panes(room: LiveState, saved: SavedView, columns: int, rows: int) -> None:
    """Have the team start at the sizes that the screen will give it, so nothing is drawn twice."""

    def on_team_created(event: Event) -> None:
        if not isinstance(event, TeamChanged):
            return
        unsubscribe()
        view = recall(saved.value, room.settings)
        panes = {agent.name: agent.pane for agent in room.agents()}
        area, _ = view.divide(columns, rows, in_panel=False)
        for page in geometry.pages(view.shown_layout, list(panes), area, view.main):
            tiling = geometry.tile(view.shown_layout, len(page), area, view.cuts)
            for name, rect in zip(page, tiling.panes, strict=True):
                panes[name].resize(rect.width - 2, rect.height - 2)

    unsubscribe = room.subscribe(on_team_created)
