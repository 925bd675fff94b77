"""A list that narrows as a search is typed: of messages, of decisions, of rules."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from control_room.events import Event
from control_room.ui.desk import Desk, Loader
from control_room.ui.dialogs.dialog import Dialog
from control_room.ui.editor import Editor
from control_room.ui.lines import Box, Line, Span, hint, joined
from control_room.ui.scrolling import Menu

T = TypeVar("T")
MOVES = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "tab": 1, "pageup": -10, "pagedown": 10}


class Finder(Dialog, Generic[T]):
    WIDTH = 130
    LIGHT = True

    def __init__(
        self,
        desk: Desk,
        title: str,
        *,
        find: Callable[[str], Awaitable[dict[str, T]]],
        show: Callable[[T, int], list[Line]],
        choose: Callable[[T], Awaitable[None]],
        remove: Callable[[T], Awaitable[None]] | None = None,
        verb: str = "read",
        empty: str = "Nothing matches.",
        follows: tuple[type[Event], ...] = (),
    ) -> None:
        super().__init__(desk)
        self._title, self._verb, self._empty = title, verb, empty
        self._find, self._show, self._choose, self._follows = find, show, choose, follows
        self._remove = remove
        self._found: dict[str, T] = {}
        self._query, self._searched = Editor(), ""
        self._menu = Menu()
        self._loader = Loader(desk, self._load)

    async def open(self) -> None:
        await self._load()
        await super().open()

    async def _load(self) -> None:
        query = self._query.text
        self._found, self._searched = await self._find(query), query
        self.desk.changed()

    def take(self, events: Sequence[Event]) -> None:
        if any(isinstance(event, self._follows) for event in events):
            self._loader.request()

    def box(self, width: int, height: int) -> Box:
        def draw(id: str) -> list[Line]:
            return self._show(self._found[id], width - 1)

        query = self._query.show(width - 2, 1, focused=True)[0][0]
        ghost = [] if self._query.text else [Span("type to search", "muted")]
        rows = self._menu.show(list(self._found), draw, (width, max(1, height - 2)), marked=True)
        return Box(
            [Span(self._title)],
            [[Span("› ", "key"), *query, *ghost], [Span("─" * width, "border")]]
            + (rows or [[Span(f"  {self._empty}", "muted")]]),
            joined(
                [
                    hint("Enter", self._verb),
                    hint("Del", "remove", "remove") if self._remove else [],
                    self.desk.hint("dialog.cancel", "close"),
                ]
            ),
            [Span(f"{len(self._found)} shown", "muted")],
        )

    async def press(self, key: str, character: str | None) -> str | None:
        if key == "enter":
            if self._searched != self._query.text:
                await self._load()
            return await self.act(f"open:{self._menu.selected(list(self._found))}")
        if key == "delete" and self._remove:
            return await self.act("remove")
        if key in MOVES:
            self.wheel(MOVES[key])
        else:
            self._query.press(key, character)
            self._changed()
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        if (id := action.removeprefix("open:")) in self._found:
            self._menu.chosen = id
            await self._choose(self._found[id])
        elif action == "remove" and self._remove and self._found:
            await self._remove(self._found[self._menu.selected(list(self._found)) or ""])
        return await super().act(action)

    def paste(self, text: str) -> None:
        self._query.insert(text[:1000])
        self._changed()

    def wheel(self, rows: int) -> None:
        self._menu.move(list(self._found), rows)

    def _changed(self) -> None:
        self._menu.chosen = None
        self._loader.request()
