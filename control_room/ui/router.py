"""Decides where each key and paste goes. One event is finished before the next is begun."""

from __future__ import annotations

import time
from collections import deque

from control_room.base import terminal_modes
from control_room.base.background import Wakeup
from control_room.base.errors import RoomError
from control_room.config.keys import canonical
from control_room.model.events import Notice
from control_room.terminal import encode
from control_room.terminal.input import (
    MAX_PASTE,
    Answer,
    Focus,
    HugePaste,
    Input,
    Key,
    Mouse,
    Paste,
)
from control_room.terminal.pane import Pane
from control_room.ui.actions import Actions
from control_room.ui.answer_guard import REPEAT
from control_room.ui.display.pane_view import PaneView
from control_room.ui.layout import ScreenLayout
from control_room.ui.mouse import MouseHandler

_YES_KEYS = ("y", "enter")
"""These close a dialog of ours, and would also say yes to a CLI's own dialog behind it."""


class Router:
    def __init__(self, layout: ScreenLayout) -> None:
        self._layout = layout
        self._ui = layout.ui
        self._actions = Actions(layout)
        self._mouse = MouseHandler(layout, self._actions)
        self._queue: deque[Input] = deque()
        self._wakeup = Wakeup()
        self._last_yes_key = ""
        self._last_pane: Pane | None = None
        """The pane that the last key went to, unless the person has since chosen another."""
        self._pressed = 0.0
        self._ui.app.client.listen(self._receive)

    async def run(self) -> None:
        while await self._wakeup.wait():
            while self._queue and not self._ui.app.farewell:
                try:
                    changed = await self._route(self._queue[0])
                except RoomError as refusal:
                    self._ui.say(Notice(str(refusal), "error"))
                    changed = True
                self._queue.popleft()
                if changed:
                    self._layout.update()
            self._ui.remember()

    def _receive(self, events: list[Input]) -> None:
        try:
            for event in events:
                if isinstance(event, Key | Paste):
                    is_escape = isinstance(event, Key) and event.name == "escape"
                    self._layout.catch_up.note_key(is_escape=is_escape)
                if self._queue or not self._type_directly(event):
                    self._queue.append(event)
                    self._wakeup.wake()
        except Exception as error:
            self._ui.app.fail(error)

    def _type_directly(self, event: Input) -> bool:
        """Write a key straight to its pane, in the call that read it.

        Return False if the event needs routing instead.
        """
        layout = self._layout
        view = layout.typing_view
        if view is None or layout.prefixed or layout.copying or self._ui.app.farewell:
            return False
        if not isinstance(event, Key | Paste) or self._is_prefix(event):
            return False
        if self._is_meant_for(view.pane, event):
            self._type(view, event)
        return True

    def _is_meant_for(self, pane: Pane, event: Key | Paste) -> bool:
        """Return whether input can have been meant for this pane.

        Until a pause, a held yes is not, nor is the rest of a line whose own pane has closed.
        """
        before, self._pressed = self._pressed, time.monotonic()
        held = (
            self._last_yes_key and isinstance(event, Key) and event.spelling == self._last_yes_key
        )
        if (held or self._last_pane not in (None, pane)) and self._pressed - before < REPEAT:
            return False
        self._last_yes_key, self._last_pane = "", pane
        return True

    def _is_prefix(self, event: Key | Paste) -> bool:
        if isinstance(event, Paste) or event.typed:
            return False
        try:
            return canonical(event.spelling) == self._ui.keys.prefix
        except ValueError:
            return False

    def _type(self, view: PaneView, event: Key | Paste) -> None:
        emulator, painter = view.pane.emulator, self._layout.painter
        if emulator.closed:
            return
        painter.expect_echo()
        if isinstance(event, Key):
            view.pane.type(encode.key(emulator, event))
        else:
            view.pane.type(encode.paste(emulator, event.data))
        if view.viewport.selected or view.viewport.scrolled:
            view.viewport.reset()
            view.refresh()
            painter.changed(view)
            self._layout.tiles.redraw()

    async def _route(self, event: Input) -> bool:
        """Handle one event, and return whether the screen may have changed."""
        if self._type_directly(event):
            return False
        match event:
            case Key():
                await self._actions.run(await self._key(event))
            case Paste():
                self._paste(event)
            case HugePaste():
                text = f"That paste is over {MAX_PASTE >> 20} MB, and was dropped. Use a file."
                self._ui.say(Notice(text, "warning"))
            case Mouse(action):
                if action == "press":
                    self._last_yes_key, self._last_pane = "", None
                return await self._mouse.take(event)
            case Focus(gained):
                self._layout.terminal_sync.window_focused = gained
                if gained:
                    self._layout.catch_up.arrive()
                else:
                    self._ui.absence.leave(detached=False)
            case Answer("scheme"):
                self._ui.app.client.write(terminal_modes.QUESTIONS)
            case Answer("done"):
                self._layout.terminal_sync.apply()
                self._layout.approvals.terminal_answered()
            case Answer():
                self._layout.painter.user_terminal.take(event)
                return False
        return True

    async def _key(self, key: Key) -> str | None:
        layout, ui, now = self._layout, self._ui, time.monotonic()
        self._last_yes_key = key.spelling if key.spelling in _YES_KEYS else ""
        self._last_pane, self._pressed = None, now
        if (layout.prefixed or ui.dialogs) and key.name != "escape":
            # The next key may be this one held, or be meant for a dialog that is not there.
            layout.approvals.guard.note(key.spelling, now, stray=True)
        if layout.prefixed:
            layout.prefixed = False
            if not self._is_prefix(key):
                action = ui.keys.action("prefix", key.spelling)
                return action if action in (None, "detach") or self._close_dialogs() else None
            if view := layout.typing_view:
                self._type(view, key)
        elif self._is_prefix(key):
            layout.prefixed = True
        elif ui.dialogs:
            return await ui.dialogs[-1].press(key.spelling, key.typed)
        elif layout.panel:
            return await layout.panel.press(key.spelling, key.typed)
        elif layout.copying:
            return layout.copying.press(key.spelling, key.typed)
        return None

    def _close_dialogs(self) -> bool:
        """Close the dialogs to make way for a command. If one needs an answer, say so instead."""
        ui = self._ui
        if not all(dialog.CLOSES_UNASKED for dialog in ui.dialogs):
            leave = ui.keys.label("dialog.cancel")
            ui.toast(Notice(f"Finish this dialog first, or press {leave} to leave it."))
            return False
        while ui.dialogs:
            ui.dialogs[-1].close()
            self._layout.update()
        return True

    def _paste(self, paste: Paste) -> None:
        layout, text = self._layout, paste.data.decode(errors="replace")
        layout.prefixed = False
        if self._ui.dialogs:
            self._ui.dialogs[-1].paste(text)
        elif layout.copying:
            layout.copying.paste(text)
        elif view := layout.typing_view:
            self._type(view, paste)
