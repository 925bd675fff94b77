"""Writes a message to the team, and hands an agent off to another CLI."""

from __future__ import annotations

import asyncio

from control_room.actions.subjects.messages import Send
from control_room.actions.subjects.team import HandOff
from control_room.agents.profiles import handoff_choices
from control_room.base.errors import RoomError
from control_room.base.text import suggestion
from control_room.model.events import Notice
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.editor import Editor
from control_room.ui.lines import Line, paragraphs


def recipients(ui: ScreenContext) -> list[str]:
    """Return every name that a message can go to, with the current agent first."""
    room = ui.room
    names = [agent.name for agent in room.agents() if not agent.plain]
    names.sort(key=lambda name: name != ui.view.current)
    names += [client.name for client in room.clients()]
    return [*names, *room.linked_names(), *(f"#{name}" for name in room.channels()), "*"]


class Composer(Form):
    """Sends a new message, and keeps it as a draft if the dialog is closed first."""

    def __init__(self, ui: ScreenContext, to: str = "", thread: str = "") -> None:
        """Open on the draft for this recipient and thread, or with no recipient on the latest."""
        choices = recipients(ui)
        if to or not ui.drafts:
            draft = ui.drafts.pop((to, thread), "")
        else:
            (to, thread), draft = ui.drafts.popitem()
            if to not in choices:
                to = ""  # The name was mistyped or has left, so the dialog opens on that field.
        fields = [
            Field("To", Editor(to), choices=choices, closed=True, note="(* is everyone)"),
            Field("Message", Editor(draft, multiline=True), rows=4),
            Field("Thread", Editor(thread), "optional"),
        ]
        super().__init__(ui, "New message", "send", fields)
        self.at = 1 if to else 0

    async def press(self, key: str, character: str | None) -> str | None:
        """Handle a key. A first word in To that resembles no name starts the message instead."""
        to, body, _ = self.fields
        word = to.editor.text
        ends_word = key == "space" and self.at == 0 and not body.value
        if not ends_word or word[:1] in "#@" or to.matches() or suggestion(word, to.choices):
            return await super().press(key, character)
        to.set("")
        body.set(f"{word} ")
        self.at = 1
        return None

    async def submit(self) -> None:
        to, body, thread = self.fields
        if not body.value:
            self.at = 1
            raise RoomError("Write the message first.")
        await self.ui.do(Send(to.value, body.editor.text, thread.value or None))
        body.set("")

    def close(self) -> None:
        to, body, thread = self.fields
        if body.value and self in self.ui.dialogs:
            address = (to.value, thread.value)
            earlier = self.ui.drafts.pop(address, "")
            self.ui.drafts[address] = "\n\n".join(filter(None, (earlier, body.editor.text)))
        super().close()


async def offer_handoff(ui: ScreenContext, name: str) -> None:
    agent = ui.room.agent(name)
    confined = agent.confinement.limits is not None
    clis = await asyncio.to_thread(handoff_choices, agent.settings, confined=confined)
    await _HandOffForm(ui, name, clis).open()


class _HandOffForm(Form):
    """Moves an agent to another CLI."""

    def __init__(self, ui: ScreenContext, agent: str, clis: list[str]) -> None:
        field = Field("CLI", placeholder="any program, such as codex", choices=clis)
        super().__init__(ui, f"Hand {agent} off", "hand off", [field])
        self._agent = agent

    def introduction(self, width: int) -> list[Line]:
        text = (
            "Its conversation ends, with any turn that is under way. The new CLI gets its name, "
            "folder, files, tasks and mail, and a brief."
        )
        return paragraphs(text, width)

    async def submit(self) -> None:
        (field,) = self.fields
        if field.value and not field.editor.text:  # The Enter that opened this may have repeated.
            field.set(field.value)
            raise RoomError(f"Press Enter again to hand off to {field.value}.")
        action = HandOff(self._agent, field.value)
        self.ui.say(Notice(action.report(await self.ui.do(action), str)))
