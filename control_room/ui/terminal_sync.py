"""Keeps the panes and the user's terminal informed about each other: colours, focus, bells."""

from __future__ import annotations

import time
from functools import partial

from rich.color import Color

from control_room.terminal import encode
from control_room.terminal.emulator import Emulator
from control_room.terminal.pane import Pane
from control_room.terminal.styles import RGB, Styler
from control_room.ui.context import ScreenContext
from control_room.ui.display.pane_view import PaneView
from control_room.ui.lines import one_line
from control_room.ui.themes import colors_of

_BETWEEN_BELLS = 1.0


class TerminalSync:
    def __init__(self, ui: ScreenContext) -> None:
        self.window_focused = True
        self._ui = ui
        self._client, self._painter = ui.app.client, ui.app.painter
        self._focused: Pane | None = None
        self._rang = 0.0
        self._title = ""

    def apply(self) -> None:
        """Follow a change of theme, of team, or of what is known about the terminal."""
        ui, user_terminal, depth = self._ui, self._painter.user_terminal, self._client.depth
        colors = ui.colors = colors_of(ui.view.theme, user_terminal.dark, no_color=depth <= 16)
        foreground, background = _exact(colors.foreground), _exact(colors.background)
        self._painter.set_styler(Styler(depth, foreground, background))
        if background or user_terminal.dark is not None:
            Emulator.first_appearance = user_terminal.appearance(foreground, background)
        for agent in ui.room.agents():
            emulator = agent.pane.emulator
            emulator.set_appearance(Emulator.first_appearance)
            emulator.on_bell = self._ring
            emulator.on_clipboard = partial(self._copy, agent.pane)

    def follow_title(self) -> None:
        room = self._ui.room
        waiting = len(room.inbox())
        prefix = f"({waiting}) " if waiting else ""
        title = f"{prefix}{one_line(room.name)} · Control Room"
        if title != self._title:
            self._title = title
            self._client.write(f"\x1b]2;{title}\x07".encode())

    def alert(self, text: str) -> None:
        """Ring the bell, and send the notification sequence that this terminal understands."""
        settings, title = self._ui.room.settings.alerts, "Control Room"
        text = one_line(f"{self._ui.room.name}: {text}").replace(";", ",")
        if settings.bell:
            self._ring()
        if settings.terminal and not self._client.backlog:
            term = self._client.term
            sequence = f"9;{title}, {text}"
            if "kitty" in term:
                sequence = f"99;;{title}, {text}"
            elif term.startswith(("rxvt", "foot")):
                sequence = f"777;notify;{title};{text}"
            self._client.write(f"\x1b]{sequence}\x1b\\".encode())

    def follow_focus(self, view: PaneView | None) -> None:
        pane = view.pane if view and self.window_focused else None
        if pane is not self._focused:
            for each, gained in ((self._focused, False), (pane, True)):
                if each and not each.emulator.closed:
                    each.reply(encode.focus(each.emulator, gained))
            self._focused = pane
            agents = self._ui.room.agents()
            self._ui.alerts.watched = next((a.name for a in agents if a.pane is pane), None)

    def close(self) -> None:
        self.follow_focus(None)
        for agent in self._ui.room.agents():
            agent.pane.emulator.on_bell = lambda: None
            agent.pane.emulator.on_clipboard = lambda _: None

    def _ring(self) -> None:
        if time.monotonic() - self._rang > _BETWEEN_BELLS:
            self._rang = time.monotonic()
            self._client.write(b"\a")

    def _copy(self, pane: Pane, text: str) -> None:
        """Copy a program's text to the clipboard, but only if the person is using that program."""
        if pane is self._focused and not self._client.backlog:
            self._client.copy(text)


def _exact(color: str) -> RGB | None:
    triplet = Color.parse(color).triplet
    return (triplet.red, triplet.green, triplet.blue) if triplet else None
