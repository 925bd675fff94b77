"""Handles the mouse: focus, buttons, the wheel, borders, selecting, and programs that track it."""

from __future__ import annotations

import time
from collections.abc import Callable

from control_room.terminal import encode
from control_room.terminal.input import SHIFT, Mouse
from control_room.terminal.viewport import Unit
from control_room.ui import geometry
from control_room.ui.actions import Actions
from control_room.ui.canvas import Canvas
from control_room.ui.display.pane_view import PaneView
from control_room.ui.layout import ScreenLayout
from control_room.ui.panels.panel import Panel

_WHEEL = {4: -3, 5: 3}
_DOUBLE_CLICK = 0.4
_UNITS: tuple[Unit, ...] = ("cell", "word", "line")


class MouseHandler:
    """Sends each mouse event to the widget, border or pane under it."""

    def __init__(self, layout: ScreenLayout, actions: Actions) -> None:
        self._layout = layout
        self._ui = layout.ui
        self._actions = actions
        self._drag: Callable[[Mouse], bool] | None = None
        """Gets everything up to the button's release, and says if the layout changed."""
        self._clicked = (0.0, 0, 0, 0)
        self._target_changed = (0.0, 0, 0)
        """When and where a click last changed what a second one there would press."""

    async def take(self, event: Mouse) -> bool:
        """Handle an event, and return whether anything but a pane's content may have changed."""
        if event.action != "press":
            drag = self._drag or self._hover
            if event.action == "release":
                self._drag = None
            return drag(event)
        when, x, y = self._target_changed
        soon = time.monotonic() - when < _DOUBLE_CLICK
        if soon and (event.button, event.x, event.y) == (1, x, y):
            return False
        before = self._click_targets()
        changed = await self._press(event)
        if self._click_targets() != before:
            self._target_changed = time.monotonic(), event.x, event.y
        return changed

    def _click_targets(self) -> list[object]:
        """Return the open dialogs, and the pane whose program gets clicks."""
        view = self._layout.typing_view
        for_program = view and _alive(view) and view.pane.emulator.tracks_mouse
        return [*self._ui.dialogs, view if for_program else None]

    async def _press(self, event: Mouse) -> bool:
        self._layout.prefixed = False
        canvas = self._canvas_at(event)
        view = self._view_at(event) if canvas is self._layout.tiles else None
        dialog = self._ui.dialogs[-1] if self._ui.dialogs else None
        if dialog and canvas not in (dialog, self._layout.toasts):
            if event.button == 1 and (dialog.CLOSES_UNASKED or canvas is self._layout.footer):
                dialog.close()
        elif view:
            return self._in_pane(view, event)
        elif canvas and event.button in _WHEEL:
            canvas.wheel(_WHEEL[event.button])
        elif canvas and event.button == 1:
            await self._click(canvas, event)
        return True

    def _canvas_at(self, event: Mouse) -> Canvas | None:
        above_first = reversed(self._layout.widgets())
        return next((w for w in above_first if w.rect and w.rect.holds(event.x, event.y)), None)

    def _view_at(self, event: Mouse) -> PaneView | None:
        views = self._layout.painter.views.values()
        return next((v for v in views if _alive(v) and v.rect.holds(event.x, event.y)), None)

    # Everything but the inside of panes

    async def _click(self, canvas: Canvas, event: Mouse) -> None:
        assert canvas.rect
        layout, x, y = self._layout, event.x - canvas.rect.x, event.y - canvas.rect.y
        action = canvas.action_at(x, y)
        if not action and not self._ui.dialogs:
            self._drag = self._border_at(event)
        if isinstance(canvas, Panel) and not self._drag:
            layout.go_to_panel(canvas)
        elif canvas is layout.tiles:
            name = layout.tiles.name_at(event.x, event.y)
            if name:
                layout.go_to_agent(name)
        canvas.point(x, y)
        if action:
            await self._actions.run(await canvas.act(action))

    def _border_at(self, event: Mouse) -> Callable[[Mouse], bool] | None:
        layout, view, columns = self._layout, self._ui.view, self._ui.app.size.width
        side = layout.side
        if side and side.x and event.x in (side.x - 1, side.x) and event.y in side.span(1):

            def move_side(to: Mouse) -> bool:
                wanted = max(1, side.width + event.x - to.x)
                view.side_width = geometry.side_width(columns, wanted)
                return True

            return move_side
        for divider in layout.tiles.tiling.dividers if layout.tiles.rect else ():
            if divider.touches(event.x, event.y):

                def move_divider(to: Mouse, divider: geometry.Divider = divider) -> bool:
                    moved = to.y - event.y if divider.axis else to.x - event.x
                    layout.tiles.drag(divider, divider.at + moved)
                    return True

                return move_divider
        return None

    # Panes

    def _in_pane(self, view: PaneView, event: Mouse) -> bool:
        layout, emulator = self._layout, view.pane.emulator
        for_program = emulator.tracks_mouse and not event.modifiers & SHIFT and not layout.copying
        if event.button > 3:
            return self._forward(view, event) if for_program else self._wheel(view, event)
        was_focused = view is layout.typing_view
        layout.go_to_agent(layout.tiles.name_at(event.x, event.y) or "")
        # A click that only brings the focus must not press whatever is under it, such as a Yes.
        if for_program and was_focused:
            self._drag = lambda later: self._forward(view, later)
            return self._forward(view, event)
        if event.button == 1:
            self._select(view, event)
        return True

    def _hover(self, event: Mouse) -> bool:
        view = self._layout.typing_view
        if view and event.action == "move" and view is self._view_at(event):
            self._forward(view, event)
        return False

    def _forward(self, view: PaneView, event: Mouse) -> bool:
        if _alive(view):
            inside = event._replace(x=event.x - view.rect.x, y=event.y - view.rect.y)
            self._layout.painter.expect_echo()
            view.pane.reply(encode.mouse(view.pane.emulator, inside))
        return False

    def _wheel(self, view: PaneView, event: Mouse) -> bool:
        rows, emulator, viewport = _WHEEL.get(event.button, 0), view.pane.emulator, view.viewport
        if emulator.alternate_screen:
            view.pane.reply(encode.wheel_as_keys(emulator, rows))
            return False
        before, copying = viewport.scrolled, self._layout.copying
        if copying and copying.view is view:
            copying.scroll(rows)
        else:
            viewport.scroll(rows)
            self._layout.painter.changed(view)
        return viewport.scrolled != before

    def _select(self, view: PaneView, pressed: Mouse) -> None:
        now, viewport = time.monotonic(), view.viewport
        when, x, y, clicks = self._clicked
        again = now - when < _DOUBLE_CLICK and (x, y) == (pressed.x, pressed.y)
        self._clicked = now, pressed.x, pressed.y, (clicks + 1) % len(_UNITS) if again else 0
        unit = _UNITS[self._clicked[3]]

        def place(event: Mouse) -> tuple[int, int]:
            return viewport.clamp(event.x - view.rect.x, viewport.top + event.y - view.rect.y)

        def drag(event: Mouse) -> bool:
            if not _alive(view) or view not in self._layout.painter.views.values():
                return False
            head, anchor = place(event), viewport.place("pressed")
            viewport.show(head[1])
            if anchor and (head != anchor or unit != "cell" or viewport.selected):
                viewport.select(anchor, head, unit)
            view.refresh()
            self._layout.painter.changed(view)
            if event.action == "release":
                self._ui.copy(viewport.text())
            return event.action == "release"

        viewport.deselect()
        viewport.mark("pressed", place(pressed))
        self._drag = drag
        drag(pressed)


def _alive(view: PaneView) -> bool:
    return not view.pane.emulator.closed
