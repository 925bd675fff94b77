"""Chooses the keys that the footer lists."""

from __future__ import annotations

from typing import TYPE_CHECKING

from control_room.ui.context import ScreenContext
from control_room.ui.lines import Line, Span, hint
from control_room.ui.panels.panel import Panel

if TYPE_CHECKING:
    from control_room.ui.copying import CopyMode

_AFTER_PREFIX = {
    "approvals": "inbox", "channels": "channels", "threads": "threads", "message": "message",
    "tasks": "tasks", "zoom": "zoom", "scroll": "scroll", "needs_you": "needs you",
    "palette": "palette", "pause": "pause", "layout": "layout", "add": "add", "restart": "restart",
    "close": "close", "stop": "stop",
}  # fmt: skip


def keys(
    ui: ScreenContext, panel: Panel | None, copying: CopyMode | None, *, prefixed: bool
) -> tuple[Line, list[Line], list[Line]]:
    """Return a heading, the hints by importance, and those that are always shown."""
    prefix = ui.keys.label("prefix")
    if ui.dialogs:
        return [], [ui.hint("dialog.cancel", "close")], []
    if panel and not prefixed:
        heading = [Span(f" {panel.TITLE or panel.ID.title()} ", "badge bold")]
        hints = [*panel.hints(), ui.hint("panel.next", "next panel")]
        return heading, hints, [ui.hint("panel.back", "back"), ui.hint("panel.help", "help")]
    if copying and not prefixed:
        return copying.footer()
    heading = hint(prefix, "then:", "palette")
    if prefixed:
        heading = [Span(f" {prefix} ", "attention bold")]
    hints = [ui.hint(id, word) for id, word in _AFTER_PREFIX.items() if ui.keys.keys(id)]
    return heading, hints, [ui.hint("detach", "detach"), ui.hint("help", "help")]
