"""Shows the conversations that share a thread name, and each agent's turns."""

from __future__ import annotations

from collections.abc import Sequence

from control_room.base.errors import RoomError
from control_room.base.text import count
from control_room.model import Conversation, Turn
from control_room.model.events import Event, MessageChanged, ThreadWritten, TurnChanged
from control_room.model.turns import Thread
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.geometry import Rect
from control_room.ui.lines import Box, Line, Span, clock, one_line, spread
from control_room.ui.panels.panel import Panel, tabs
from control_room.ui.post_list import reply_action
from control_room.ui.scrolling import Menu
from control_room.ui.states import turn_mark
from control_room.ui.turns import gist, thread_line, turn_hints


class Threads(Panel):
    """Lists the conversations, and then each agent with its latest turn."""

    ID = KEYS = "threads"

    def __init__(self, ui: ScreenContext) -> None:
        super().__init__(ui)
        self._menu = Menu()
        self._conversations: dict[str, Conversation] = {}
        self._latest: dict[str, Turn | None] = {}
        self._threads: dict[str, Thread] = {}
        self._stale = True
        self._loader = Loader(ui, self._load)

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, TurnChanged):
                self._latest[event.turn.agent] = event.turn
            self._stale |= isinstance(event, ThreadWritten)
            if isinstance(event, MessageChanged) and event.new and event.message.thread:
                self._stale = True

    def put(self, rect: Rect | None) -> None:
        if rect and self._stale:
            self._stale = False
            self._loader.request()
        super().put(rect)

    async def _load(self) -> None:
        room = self.ui.room
        self._conversations = {c.thread: c for c in await room.history.conversations()}
        for agent in room.agents():
            for thread in await room.history.threads(agent.name, 1):
                self._threads[agent.name] = thread
            if agent.name not in self._latest:
                turns = await room.history.turns(agent.name, 1)
                self._latest.setdefault(agent.name, turns[-1] if turns else None)
        self.redraw()

    def _items(self) -> list[str]:
        agents = self.ui.room.agents()
        return [f"thread {name}" for name in self._conversations] + [
            f"turns {agent.name}" for agent in agents if not agent.plain
        ]

    def box(self, width: int, height: int) -> Box:
        items = self._items()
        rows = self._menu.show(
            items, lambda item: self._entry(item, width - 1), (width, height), marked=self.active
        )
        empty = [[Span("No threads or turns yet.", "muted")]]
        return Box(tabs(self), rows or empty)

    def _selected(self) -> tuple[str, str]:
        kind, _, name = (self._menu.selected(self._items()) or "").partition(" ")
        return kind, name

    def _entry(self, item: str, width: int) -> list[Line]:
        kind, _, name = item.partition(" ")
        if kind == "turns":
            return self._agent(name, width)
        found = self._conversations[name]
        title = [Span("≡ ", "info"), Span(one_line(name), "info bold")]
        note = [Span(f" {count(found.posts, 'message')} · {clock(found.updated)}", "muted")]
        people = one_line(", ".join(found.people))
        return [spread(title, note, width), [Span(f"  {people}", "muted")]]

    def _agent(self, name: str, width: int) -> list[Line]:
        """Return the rows for an agent: its name, its thread and its latest turn."""
        title = [Span(name, "accent bold"), Span(" turns", "muted")]
        if (turn := self._latest.get(name)) is None:
            return [title, [Span("  None yet.", "muted")]]
        note = [turn_mark(turn), Span(f" · {clock(turn.started)}", "muted")]
        rows = [spread(title, note, width)]
        if thread := self._threads.get(name):
            rows.append([Span("  "), *thread_line(thread)])
        rows.append([Span(f"  > {gist(turn.input)}", "info")])
        return [*rows, [Span(f"  {one_line(turn.output)}")]] if turn.output else rows

    def hints(self) -> list[Line]:
        hint = self.ui.hint
        on_thread = [hint("threads.reply", "reply"), hint("panel.export", "export")]
        return [
            self.arrows("panel.up", "panel.down", "select"),
            hint("panel.open", "open"),
            *(turn_hints(self.ui) if self._selected()[0] == "turns" else on_thread),
            hint("panel.message", "write"),
            hint("panel.search", "search"),
        ]

    async def act(self, action: str) -> str | None:
        from control_room.ui.dialogs.history import export, read_thread
        from control_room.ui.dialogs.turns import Turns, run_turn_action

        verb, _, item = action.partition(":")
        if verb == "open":
            self._menu.chosen = item
        kind, name = self._selected()
        match verb, kind:
            case "open" | "panel.open", "thread":
                await read_thread(self.ui, name)
            case "open" | "panel.open", "turns":
                await Turns(self.ui, name).open()
            case "panel.export", "thread":
                await export(self.ui, name)
            case "panel.export", _:
                raise RoomError("Select a thread to export.")
            case "threads.reply", "thread":
                last = await self.ui.room.history.messages(1, thread=name)
                return reply_action({m.id: m for m in last}) if last else "message"
            case "threads.reply" | "threads.again" | "threads.reset" | "threads.changes", "turns":
                await run_turn_action(self.ui, verb, name, self._latest.get(name))
            case "threads.again" | "threads.reset" | "threads.changes", _:
                raise RoomError("Select an agent's turns first.")
            case _:
                return await super().act(action)
        return None

    def move(self, by: int) -> None:
        self._menu.move(self._items(), by)
