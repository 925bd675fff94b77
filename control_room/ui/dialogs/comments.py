"""Draws a review comment, and lets the operator write one."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from control_room.actions.subjects.review import SaveComment
from control_room.git.patches import DiffLine
from control_room.model.review import ReviewComment
from control_room.room.worktrees.comments import label
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.editor import Editor
from control_room.ui.highlight import revealed
from control_room.ui.lines import Line, Span, paragraphs

LINE_STYLES = {"+": "added", "-": "removed", "@": "info"}
_MOST_ROWS = 6


def comment_rows(comment: ReviewComment, line: DiffLine | None, width: int) -> list[Line]:
    """Return the start of a comment, indented to stand under its line."""
    style = "muted" if comment.sent else "warning"
    text = paragraphs(comment.text[:2000].strip(), max(8, width - 8))
    if len(text) > _MOST_ROWS:
        text = [*text[:_MOST_ROWS], [Span("…", "muted")]]
    rows = [revealed(label(comment, line), style), *text]
    return [[Span("      ┃ ", style), *row] for row in rows]


class CommentForm(Form):
    """Edits one comment. Each change is stored at once, so no way of leaving loses it."""

    CANCEL_WORD = "close, and keep"

    def __init__(
        self, ui: ScreenContext, agent: str, comment: ReviewComment, closed: Callable[[], None]
    ) -> None:
        field = Field("", Editor(comment.text, multiline=True), "empty: no comment", rows=3)
        super().__init__(ui, f"Comment for {agent}", "add to the review", [field])
        self._agent = agent
        self._comment = comment
        self._tell_closed = closed

    def introduction(self, width: int) -> list[Line]:
        comment = self._comment
        return [
            revealed(f"{comment.file}:{comment.line}", "bold"),
            revealed(comment.quoted[:width], LINE_STYLES.get(comment.quoted[:1], "")),
        ]

    async def press(self, key: str, character: str | None) -> str | None:
        further = await super().press(key, character)
        self._save_if_changed()
        return further

    def paste(self, text: str) -> None:
        super().paste(text)
        self._save_if_changed()

    def _save_if_changed(self) -> None:
        text = self.fields[0].editor.text
        if text != self._comment.text:
            self._comment = replace(self._comment, text=text)
            self.ui.ask_for(SaveComment(self._agent, self._comment))

    async def submit(self) -> None:
        self._comment = replace(self._comment, text=self.fields[0].editor.text)
        await self.ui.do(SaveComment(self._agent, self._comment))

    def close(self) -> None:
        self._save_if_changed()
        super().close()
        self._tell_closed()
