"""Shows the list of warnings and notices."""

from __future__ import annotations

from control_room.model.events import Notice
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.reader import Reader
from control_room.ui.lines import Line, Span, clock, paragraphs


async def show_notices(ui: ScreenContext) -> None:
    async def source(width: int) -> list[Line]:
        rows: list[Line] = []
        for warning in ui.room.warnings():
            rows += paragraphs(f"⚠ {warning}", width, "warning")
        for note in ui.room.notes():
            rows += paragraphs(note, width, "muted")
        for moment, notice in reversed(ui.notices):
            style = "" if notice.severity == "information" else notice.severity
            rows += paragraphs(f"{clock(moment)} {notice.text}", width, style)
        return rows or [[Span("Nothing to report.", "muted")]]

    title = "Warnings and notices"
    await Reader(ui, title, source, follows=lambda event: isinstance(event, Notice)).open()
