"""Pairs a phone. The code is typed, not picked, so that it is read off the right phone."""

from __future__ import annotations

from control_room.actions.subjects.access import Pair, Unpair
from control_room.base.errors import RoomError
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.lines import Line, paragraphs


class PairPhone(Form):
    """Accepts a pairing code, or revokes a person or a code."""

    def __init__(self, ui: ScreenContext) -> None:
        fields = [
            Field("Accept", placeholder="the code on your own phone"),
            Field("Revoke", placeholder="a user id, or a code to turn down"),
        ]
        super().__init__(ui, "Pair a phone", "apply", fields)

    def introduction(self, width: int) -> list[Line]:
        rows = paragraphs("Whoever is paired can talk to the agents and approve.", width, "muted")
        for person in self.ui.room.people():
            about = (f"#{person.channel}", person.id, person.name, person.status, person.code)
            rows += paragraphs("  ".join(filter(None, about)), width)
        return rows

    async def press(self, key: str, character: str | None) -> str | None:
        if key == "enter":  # Only one field is ever filled in, so it need not go on to the next.
            return await self.act("dialog.submit")
        return await super().press(key, character)

    async def submit(self) -> None:
        code, which = (field.value for field in self.fields)
        if bool(code) == bool(which):
            raise RoomError("Fill in one of the two. Write to the bot to get a code.")
        if code:
            await self.ui.do(Pair(code))
        else:
            await self.ui.do(Unpair(which))
