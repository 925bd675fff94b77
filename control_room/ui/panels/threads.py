"""The conversations that share a thread name, and each agent's turns."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from control_room.errors import RoomError
from control_room.events import Event, MessageChanged, TurnChanged
from control_room.model import Conversation, Turn
from control_room.ui.desk import Desk, Loader
from control_room.ui.geometry import Rect
from control_room.ui.lines import Box, Line, Span, clock, count, one_line, spread
from control_room.ui.panels.panel import Panel, tabs
from control_room.ui.scrolling import Menu
from control_room.ui.states import turn_mark


class Threads(Panel):
    ID = "threads"

    def __init__(self, desk: Desk, unread: Callable[[], int]) -> None:
        super().__init__(desk)
        self._unread = unread
        self._menu = Menu()
        self._conversations: dict[str, Conversation] = {}
        self._latest: dict[str, Turn | None] = {}
        self._stale = True
        self._loader = Loader(desk, self._load)

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, TurnChanged):
                self._latest[event.turn.agent] = event.turn
            elif isinstance(event, MessageChanged) and event.new and event.message.thread:
                self._stale = True

    def put(self, rect: Rect | None) -> None:
        if rect and self._stale:
            self._stale = False
            self._loader.request()
        super().put(rect)

    async def _load(self) -> None:
        operator = self.desk.operator
        self._conversations = {c.thread: c for c in await operator.conversations()}
        for agent in operator.agents():
            if agent.name not in self._latest:
                turns = await operator.turns(agent.name, 1)
                self._latest.setdefault(agent.name, turns[-1] if turns else None)
        self.redraw()

    def _items(self) -> list[str]:
        agents = self.desk.operator.agents()
        return [f"thread {name}" for name in self._conversations] + [
            f"turns {agent.name}" for agent in agents if not agent.plain
        ]

    def box(self, width: int, height: int) -> Box:
        items = self._items()
        rows = self._menu.show(
            items, lambda item: self._entry(item, width - 1), (width, height), marked=self.active
        )
        empty = [[Span("No threads or turns yet.", "muted")]]
        return Box(tabs(self, self._unread()), rows or empty)

    def _entry(self, item: str, width: int) -> list[Line]:
        kind, _, name = item.partition(" ")
        if kind == "thread":
            found = self._conversations[name]
            title = [Span("≡ ", "info"), Span(one_line(name), "info bold")]
            note = [Span(f" {count(found.posts, 'message')} · {clock(found.updated)}", "muted")]
            text = ", ".join(found.people)
        else:
            title = [Span(name, "accent bold"), Span(" turns", "muted")]
            note, text = [], "None yet."
            if turn := self._latest.get(name):
                note = [turn_mark(turn), Span(f" · {clock(turn.started)}", "muted")]
                text = turn.output or turn.input
        return [spread(title, note, width), [Span(f"  {one_line(text)}", "muted")]]

    def hints(self) -> list[Line]:
        return [
            self.arrows("panel.up", "panel.down", "select"),
            self.desk.hint("panel.open", "open"),
            self.desk.hint("panel.message", "write"),
            self.desk.hint("panel.search", "search"),
            self.desk.hint("panel.export", "export"),
        ]

    async def act(self, action: str) -> str | None:
        verb, _, item = action.partition(":")
        if verb == "panel.export":
            from control_room.ui.dialogs.history import export

            kind, _, name = (self._menu.selected(self._items()) or "").partition(" ")
            if kind != "thread":
                raise RoomError("Select a thread to export.")
            await export(self.desk, name)
            return None
        if verb in ("open", "panel.open") and (
            item := item or self._menu.selected(self._items()) or ""
        ):
            from control_room.ui.dialogs.history import read_thread, read_turns

            self._menu.chosen = item
            kind, _, name = item.partition(" ")
            await (read_thread if kind == "thread" else read_turns)(self.desk, name)
            return None
        return await super().act(action)

    def move(self, by: int) -> None:
        self._menu.move(self._items(), by)
