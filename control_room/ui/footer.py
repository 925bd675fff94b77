"""Which keys work now, as the footer lists them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from control_room.ui.lines import Line, Span, hint

if TYPE_CHECKING:
    from control_room.ui.layout import ScreenLayout

_AFTER_PREFIX = {
    "approvals": "approvals", "channels": "channels", "threads": "threads", "message": "message",
    "zoom": "zoom", "scroll": "scroll", "needs_you": "needs you", "palette": "palette",
    "pause": "pause", "layout": "layout", "add": "add", "restart": "restart", "close": "close",
    "stop": "stop",
}  # fmt: skip


def keys(stage: ScreenLayout) -> tuple[Line, list[Line], list[Line]]:
    """A heading, the hints by importance, and those that are always shown."""
    desk = stage.desk
    prefix = desk.keys.label("prefix")
    if desk.dialogs:
        return [], [desk.hint("dialog.cancel", "close")], []
    if stage.panel and not stage.prefixed:
        heading = [Span(f" {stage.panel.ID.title()} ", "badge bold")]
        hints = [*stage.panel.hints(), desk.hint("panel.next", "next panel")]
        return heading, hints, [desk.hint("panel.back", "back"), desk.hint("panel.help", "help")]
    if stage.copying and not stage.prefixed:
        return stage.copying.footer()
    heading = hint(prefix, "then:", "palette")
    if stage.prefixed:
        heading = [Span(f" {prefix} ", "attention bold")]
    hints = [desk.hint(id, word) for id, word in _AFTER_PREFIX.items() if desk.keys.keys(id)]
    return heading, hints, [desk.hint("detach", "detach"), desk.hint("help", "help")]
