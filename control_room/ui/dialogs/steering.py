"""Edits or redirects a message that still waits, and resends one that was lost."""

from __future__ import annotations

from control_room.actions.subjects.messages import Steer
from control_room.model import Message
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.dialogs.team import recipients
from control_room.ui.editor import Editor
from control_room.ui.lines import Line, Span, one_line


class _MessageForm(Form):
    """Shows one message above a single field."""

    def __init__(
        self, ui: ScreenContext, message: Message, title: str, verb: str, field: Field
    ) -> None:
        super().__init__(ui, title, verb, [field])
        self.message = message

    def introduction(self, width: int) -> list[Line]:
        message = self.message
        return [[Span(one_line(f"{message.sender} → {message.to}: {message.body}"), "muted")]]


class EditMessage(_MessageForm):
    """Replaces a waiting message's text."""

    WIDTH = 110
    ENTER_SUBMITS = False

    def __init__(self, ui: ScreenContext, message: Message) -> None:
        field = Field("", Editor(message.body, multiline=True), rows=5)
        super().__init__(ui, message, "Edit the message", "save", field)

    async def submit(self) -> None:
        text = self.fields[0].editor.text
        await self.ui.do(Steer("edit", self.message.post, text))


class Redirect(_MessageForm):
    """Gives a waiting message another recipient."""

    def __init__(self, ui: ScreenContext, message: Message) -> None:
        choices = [name for name in recipients(ui) if name not in (message.to, message.sender)]
        field = Field("To", choices=choices, closed=True)
        super().__init__(ui, message, "Send it elsewhere", "redirect", field)

    async def submit(self) -> None:
        await self.ui.do(Steer("redirect", self.message.post, self.fields[0].value))


class Resend(_MessageForm):
    """Sends a lost message again, to the same recipient or another."""

    def __init__(self, ui: ScreenContext, message: Message) -> None:
        choices = sorted(recipients(ui), key=lambda name: name != message.to)
        field = Field("To", choices=choices, closed=True)
        super().__init__(ui, message, "Send it again", "resend", field)

    async def submit(self) -> None:
        await self.ui.do(Steer("resend", self.message.id, self.fields[0].value))
