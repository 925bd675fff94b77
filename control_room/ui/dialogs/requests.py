"""The dialogs of one request. Each stays bound to it, whatever the queue does meanwhile."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from control_room.events import Event, RequestSettled
from control_room.model import Request
from control_room.ui import card
from control_room.ui.desk import Desk
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.editor import Editor
from control_room.ui.highlight import revealed
from control_room.ui.lines import Line, plain

_PAST = {"allow": "approved", "deny": "denied", "withdrawn": "withdrawn"}


class _Answer(Form):
    def __init__(self, desk: Desk, request: Request, title: str, verb: str, field: Field) -> None:
        super().__init__(desk, title, verb, [field])
        self.request = request

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, RequestSettled) and event.request.id == self.request.id:
                outcome = _PAST[event.decision.behavior]
                self.problem = f"This request was {outcome} meanwhile. Nothing here will be sent."


class Reason(_Answer):
    def __init__(self, desk: Desk, request: Request) -> None:
        field = Field("", Editor(multiline=True), "What should it do instead?", rows=3)
        super().__init__(desk, request, "Deny with a reason", "deny", field)

    def introduction(self, width: int) -> list[Line]:
        return [card.summary(self.request)]

    async def submit(self) -> None:
        await self.desk.do(self.desk.operator.deny(self.request.id, self.fields[0].value or None))


class EditRequest(_Answer):
    WIDTH = 110
    ENTER_SUBMITS = False

    def __init__(self, desk: Desk, request: Request) -> None:
        name = card.edited_field(request)
        editor = Editor(card.text_to_edit(request), multiline=True)
        if name != "command":
            editor.cursor = 0
        title = f"Edit the {name}" if name else "Edit the input, as JSON"
        super().__init__(desk, request, title, "approve this", Field("", editor, rows=5))

    def introduction(self, width: int) -> list[Line]:
        path = self.request.input.get("file_path")
        return [card.headline(self.request) + (revealed(f" {path}", "bold") if path else [])]

    async def submit(self) -> None:
        edited = card.edited_input(self.request, self.fields[0].editor.text)
        await self.desk.do(self.desk.operator.approve(self.request.id, edited))


async def read_request(desk: Desk, request: Request) -> None:
    title = plain(card.headline(request))
    await Reader(desk, title, laid_out(partial(card.full_body, request))).open()
