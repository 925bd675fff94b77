"""Reads an item of the inbox in full, and writes the reply to one."""

from __future__ import annotations

from functools import partial

from control_room.actions.subjects.inbox import ReplyToItem
from control_room.base.errors import RoomError
from control_room.model.inbox import InboxItem
from control_room.room.inbox.derived import UNFINISHED
from control_room.ui import inbox_item
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.editor import Editor
from control_room.ui.lines import Line, one_line, wrap


async def read_item(ui: ScreenContext, item: InboxItem) -> None:
    rows = partial(inbox_item.body, item)
    if item.id == UNFINISHED:
        rows = partial(inbox_item.leftovers_in_full, ui.room.leftovers())
    await Reader(ui, item.heading, laid_out(rows)).open()


class Reply(Form):
    """Sends the reply to an item. If it is closed first, the text stays as a draft message."""

    def __init__(self, ui: ScreenContext, item: InboxItem) -> None:
        self._item = item
        self._address = (item.reply_to or "", item.thread or "")
        field = Field("", Editor(ui.drafts.pop(self._address, ""), multiline=True), rows=3)
        super().__init__(ui, f"Reply to {one_line(item.reply_to or '')}", "send", [field])

    def introduction(self, width: int) -> list[Line]:
        return [*wrap(inbox_item.headline(self._item), width), *inbox_item.body(self._item, width)]

    async def submit(self) -> None:
        (field,) = self.fields
        if not field.value:
            raise RoomError("Write the reply first.")
        await self.ui.submit(ReplyToItem(self._item.id, field.editor.text), self._item.room)
        field.set("")

    def close(self) -> None:
        (field,) = self.fields
        if field.value and self in self.ui.dialogs:
            self.ui.drafts[self._address] = field.editor.text
        super().close()
