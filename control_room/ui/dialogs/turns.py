"""Shows one agent's turns, and replies to, repeats or resets them."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence
from functools import partial

from control_room.actions.subjects.checkpoints import ListCheckpoints
from control_room.actions.subjects.messages import Send
from control_room.actions.subjects.team import Restart
from control_room.base.errors import RoomError
from control_room.model import Turn
from control_room.model.checkpoints import Checkpoint
from control_room.model.events import CheckpointsChanged, Event, SessionCleared, ThreadWritten
from control_room.model.turns import Thread
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.dialog import Confirm, Dialog
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.dialogs.team import Composer
from control_room.ui.dialogs.undo import TurnChanges
from control_room.ui.editor import Editor
from control_room.ui.lines import Box, Line, Span, clock, flow, one_line, paragraphs, rule, spread
from control_room.ui.scrolling import Menu, Page, step
from control_room.ui.turns import gist, thread_line, turn_hints, turn_note

_FILES_NAMED = 30


class Turns(Dialog):
    """Lists the turns above the chosen one in full."""

    WIDTH = 130
    CLOSES_UNASKED = True

    def __init__(self, ui: ScreenContext, agent: str) -> None:
        super().__init__(ui)
        self._agent = agent
        self._thread: Thread | None = None
        self._turns: dict[str, Turn] = {}
        self._checkpoints: dict[str | None, Checkpoint] = {}
        self._menu = Menu(follow=True)
        self._page = Page()
        self._text: list[Line] = []
        self._laid_out: tuple[Turn | None, int] = None, 0
        self._loader = Loader(ui, self._load)
        self._wrapper = Loader(ui, self._wrap)
        self._checkpoint_loader = Loader(ui, self._load_checkpoints)

    @property
    def _turn(self) -> Turn | None:
        return self._turns.get(self._menu.selected(list(self._turns)) or "")

    async def open(self) -> None:
        await self._load()
        await super().open()
        self._checkpoint_loader.request()

    async def _load_checkpoints(self) -> None:
        with contextlib.suppress(RoomError):  # An agent without undo has no files to list.
            found = await self.ui.do(ListCheckpoints(self._agent))
            self._checkpoints = {each.turn_id: each for each in found if each.files}
            await self._wrap()

    async def _load(self) -> None:
        room = self.ui.room
        self._thread = next(iter(await room.history.threads(self._agent, 1)), None)
        self._turns = {turn.id: turn for turn in await room.history.turns(self._agent, 500)}
        await self._wrap()

    async def _wrap(self) -> None:
        turn, width = self._laid_out = self._turn, self.inner_width
        text = await asyncio.to_thread(_in_full, turn, width) if turn else []
        self._text = _files_of(self._checkpoints.get(turn.id), width) + text if turn else []
        self.ui.changed()

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            written = isinstance(event, ThreadWritten) and event.record.name == self._agent
            if written or event == SessionCleared(self._agent):
                self._loader.request()
            elif event == CheckpointsChanged(self._agent):
                self._checkpoint_loader.request()

    def box(self, width: int, height: int) -> Box:
        title = [Span(f"{self._agent}'s turns")]
        turn = self._turn
        close = self.ui.hint("dialog.cancel", "close")
        if turn is None:
            return Box(title, [[Span("No turns yet.", "muted")]], close)
        if self._laid_out != (turn, width):
            self._wrapper.request()
        single = self._thread if turn.mode == "single-threaded" else None
        session = single.session if single else turn.session
        named = [Span(f" session {one_line(session or 'none', 8)}", "muted")]
        size = width, max(2, height // 4)
        rows = [
            spread(thread_line(single), named, width),
            rule(width),
            *self._menu.show(list(self._turns), partial(self._entry, width - 1), size, marked=True),
            rule(width),
        ]
        keys = turn_hints(self.ui)
        if turn.id in self._checkpoints:
            keys.append(self.ui.hint("threads.changes", "changes and undo"))
        hints = [[], *flow(keys, width)]
        text, hidden = self._page.show(self._text, height - len(rows) - len(hints))
        more = [*hidden, Span("  "), *self.ui.hint("panel.page_down", "on")] if hidden else []
        return Box(title, [*rows, *text, *hints], close, more)

    def _entry(self, width: int, id: str) -> list[Line]:
        turn = self._turns[id]
        left = [Span(f"{clock(turn.started)} ", "bold"), Span(gist(turn.input))]
        return [spread(left, [Span(" "), *turn_note(turn)], width)]

    async def press(self, key: str, character: str | None) -> str | None:
        id = self.ui.keys.action("threads", key) or ""
        if id.startswith("threads."):
            return await self.act(id)
        if key == "q":
            self.close()
        elif id in ("panel.page_up", "panel.page_down"):
            return await self.act(id)
        elif by := step(id, 0):
            self._menu.move(list(self._turns), by)
            self._page.top = 0
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        if action == "threads.changes":
            saved = self._checkpoints.get(self._turn.id) if self._turn else None
            await TurnChanges(self.ui, self._agent, saved.turn if saved else None).open()
        elif action.startswith("threads."):
            await run_turn_action(self.ui, action, self._agent, self._turn)
        elif action.startswith("open:"):
            self._menu.chosen = action.removeprefix("open:")
            self._page.top = 0
        self._page.top += step(action, max(1, self._page.height - 1))
        return await super().act(action)

    def wheel(self, rows: int) -> None:
        self._page.top += rows


def _files_of(saved: Checkpoint | None, width: int) -> list[Line]:
    if saved is None:
        return []
    note = f" · turn {saved.turn}, undone" if saved.undone else f" · turn {saved.turn}"
    names = ", ".join(saved.files[:_FILES_NAMED])
    if len(saved.files) > _FILES_NAMED:
        names += f" and {len(saved.files) - _FILES_NAMED} more"
    return [[Span("Files", "bold"), Span(note, "muted")], *paragraphs(names, width, "", "  ")]


def _in_full(turn: Turn, width: int) -> list[Line]:
    where = f" in #{turn.channel}" if turn.channel else ""
    used = (turn.usage.describe() if turn.usage else "") or "usage unknown"
    rows: list[Line] = [[Span("Input", "bold"), Span(where, "muted")]]
    rows += paragraphs(turn.input, width, "info", "  ")
    if turn.status != "working":
        rows += [[Span("Output", "bold"), Span(f" · {used}", "muted")]]
        style = "" if turn.status == "ok" else "error"
        rows += paragraphs(turn.output or "(no text)", width, style, "  ")
    return rows


class RunAgain(Form):
    """Sends a turn's input again, after any edits."""

    WIDTH = 110
    ENTER_SUBMITS = False

    def __init__(self, ui: ScreenContext, agent: str, text: str, thread: str | None) -> None:
        field = Field("", Editor(text, multiline=True), rows=5)
        super().__init__(ui, "Run it again", "run", [field])
        self._agent, self._thread = agent, thread

    def introduction(self, width: int) -> list[Line]:
        text = f"{self._agent} gets this as a new message from you. Nothing is undone."
        return paragraphs(text, width, "muted")

    async def submit(self) -> None:
        text = self.fields[0].editor.text
        await self.ui.do(Send(self._agent, text, self._thread))


async def run_turn_action(ui: ScreenContext, action: str, agent: str, turn: Turn | None) -> None:
    """Carry out the reply, run-again or reset key for an agent and one of its turns."""
    room = ui.room
    messages = await room.history.messages_of(turn) if turn else []
    thread = messages[-1].thread if messages else None
    if action == "threads.reply":
        await Composer(ui, agent, thread or "").open()
    elif action == "threads.again":
        if turn is None:
            raise RoomError(f"{agent} has had no turn yet. Write to it first.")
        text = "\n\n".join(message.body for message in messages) or turn.input
        await RunAgain(ui, agent, text, thread).open()
    elif action == "threads.changes":
        await TurnChanges(ui, agent).open()
    elif action == "threads.reset":

        def reset() -> None:
            ui.ask_for(Restart(agent, fresh=True))

        text = "What it is doing now ends, and it forgets the conversation. Its turns stay here."
        await Confirm(ui, f"Reset {agent}'s session?", text, "reset", reset).open()
