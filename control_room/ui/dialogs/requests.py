"""Shows the dialogs for one request. Each stays bound to it, whatever the queue does."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial

from control_room.actions.subjects import requests
from control_room.base.errors import RoomError
from control_room.cards import editing
from control_room.model import Request
from control_room.model.events import Event, RequestSettled
from control_room.model.links import split_room
from control_room.rules.sets import SETS
from control_room.ui import card
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.editor import Editor
from control_room.ui.highlight import revealed
from control_room.ui.lines import Line, Span, paragraphs, plain, restyle
from control_room.vendors import tool_spec

_EVERYONE = "all agents"
_PAST = {"allow": "approved", "deny": "denied", "withdrawn": "withdrawn"}


class Answer(Form):
    """Answers one request, and says so if the request is decided elsewhere first."""

    def __init__(
        self, ui: ScreenContext, request: Request, title: str, verb: str, *fields: Field
    ) -> None:
        super().__init__(ui, title, verb, list(fields))
        self.request = request

    async def send(self, answer: requests.Approve | requests.Deny) -> None:
        await self.ui.submit(answer, split_room(self.request.id)[1])

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, RequestSettled) and event.request.id == self.request.id:
                outcome = _PAST[event.decision.behavior]
                self.problem = f"This request was {outcome} meanwhile. Nothing here will be sent."


class Reason(Answer):
    """Denies a request with a reason for the agent."""

    def __init__(self, ui: ScreenContext, request: Request) -> None:
        field = Field("", Editor(multiline=True), "What should it do instead?", rows=3)
        super().__init__(ui, request, "Deny with a reason", "deny", field)

    def introduction(self, width: int) -> list[Line]:
        return [card.list_row(self.request), *card.note(self.request, width)]

    async def submit(self) -> None:
        await self.send(requests.Deny(self.request.id, self.fields[0].value or None))


class EditRequest(Answer):
    """Approves a request with an edited input."""

    WIDTH = 110
    ENTER_SUBMITS = False

    def __init__(self, ui: ScreenContext, request: Request) -> None:
        name = editing.edited_field(request)
        editor = Editor(editing.text_to_edit(request), multiline=True)
        if name != "command":
            editor.cursor = 0
        title = f"Edit the {name}" if name else "Edit the input, as JSON"
        super().__init__(ui, request, title, "approve this", Field("", editor, rows=5))

    async def open(self) -> None:
        # Wrapping megabytes takes too long for the room's loop, and the editor keeps the result.
        await asyncio.to_thread(self.fields[0].editor.height, self.inner_width - 1)
        await super().open()

    def introduction(self, width: int) -> list[Line]:
        path = self.request.input.get(
            tool_spec(self.request.tool, self.request.cli).path or "file_path"
        )
        heading = card.headline(self.request) + (revealed(f" {path}", "bold") if path else [])
        return [heading, *card.note(self.request, width)]

    async def submit(self) -> None:
        edited = editing.edited_input(self.request, self.fields[0].editor.text)
        await self.send(requests.Approve(self.request.id, edited))


class Always(Answer):
    """Approves a request, and keeps a rule that allows others like it."""

    WIDTH = 100
    INTRODUCTION_SHARE = 0.6

    def __init__(self, ui: ScreenContext, request: Request, offers: list[tuple[str, ...]]) -> None:
        rules = Field("Rule", Editor("\n".join(offers[-1]), multiline=True))
        whom = Field("For", choices=[_EVERYONE, request.agent], closed=True)
        super().__init__(ui, request, "Approve, and from now on allow", "approve", rules, whom)
        self._offers = offers
        self._offer = len(offers) - 1

    def introduction(self, width: int) -> list[Line]:
        rows = [card.list_row(self.request), []]
        for index, offer in enumerate(self._offers):
            chosen = "\n".join(offer) == self.fields[0].editor.text
            line = [Span(" ● " if chosen else " ○ ", "accent"), *revealed("  ".join(offer))]
            rows.append(restyle(line, "selected" if chosen else "", f"offer:{index}"))
            for name in (rule for rule in offer if rule in SETS):
                rows += paragraphs(f"{name}: {SETS[name].summary}", width, "muted")
        return [
            *rows,
            [Span("   Enter keeps it. ↑↓ picks another, and you can change it below.", "muted")],
        ]

    async def press(self, key: str, character: str | None) -> str | None:
        if key in ("up", "down") and self.at == 0:
            return await self.act(f"offer:{self._offer + (1 if key == 'down' else -1)}")
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        if not action.startswith("offer:"):
            return await super().act(action)
        self._offer = max(0, min(int(action.removeprefix("offer:")), len(self._offers) - 1))
        self.fields[0].set("\n".join(self._offers[self._offer]))
        return None

    async def submit(self) -> None:
        text, whom = self.fields[0].value, self.fields[1].value
        if not text or whom not in self.fields[1].choices:
            raise RoomError(f"Give a rule, and choose {self.request.agent} or {_EVERYONE}.")
        rules = [line for line in text.split("\n") if line.strip()]
        await self.send(
            requests.Approve(
                self.request.id, always=True, rules=tuple(rules), everyone=whom == _EVERYONE
            )
        )


async def read_request(ui: ScreenContext, request: Request) -> None:
    """Show a request's whole card in a large dialog."""
    title = plain(card.headline(request))
    await Reader(ui, title, laid_out(partial(card.body_with_disk, request))).open()
