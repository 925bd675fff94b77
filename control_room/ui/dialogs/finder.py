"""Shows a list that narrows as a search is typed, such as messages, decisions or rules."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from control_room.model.events import Event
from control_room.ui.context import Loader, ScreenContext
from control_room.ui.dialogs.picker import Picker
from control_room.ui.lines import Box, Line, Span, hint, joined

T = TypeVar("T")


class Finder(Picker, Generic[T]):
    """Lists what `find` returns for the typed text, and reloads on each event in `follows`."""

    WIDTH = 130

    def __init__(
        self,
        ui: ScreenContext,
        title: str,
        *,
        find: Callable[[str], Awaitable[dict[str, T]]],
        show: Callable[[T, int], list[Line]],
        choose: Callable[[T], Awaitable[None]],
        remove: Callable[[T], Awaitable[None]] | None = None,
        verb: str = "read",
        empty: str = "There is nothing here.",
        follows: tuple[type[Event], ...] = (),
    ) -> None:
        super().__init__(ui)
        self._title, self._verb, self._empty = title, verb, empty
        self._find, self._show, self._choose, self._follows = find, show, choose, follows
        self._remove = remove
        self._found: dict[str, T] = {}
        self._searched = ""
        self._loader = Loader(ui, self._load)

    async def open(self) -> None:
        await self._load()
        await super().open()

    async def _load(self) -> None:
        query = self.typed.text
        self._found, self._searched = await self._find(query), query
        self.ui.changed()

    def take(self, events: Sequence[Event]) -> None:
        if any(isinstance(event, self._follows) for event in events):
            self._loader.request()

    def items(self) -> list[str]:
        return list(self._found)

    def search(self) -> None:
        super().search()
        self._loader.request()

    def box(self, width: int, height: int) -> Box:
        def draw(id: str) -> list[Line]:
            return self._show(self._found[id], width - 1)

        remove = hint("Del", "remove", "remove") if self._remove else []
        keys = [hint("Enter", self._verb), remove, self.ui.hint("dialog.cancel", "close")]
        empty = "Nothing matches." if self.typed.text else self._empty
        rows = self.listing(draw, width, height, empty)
        shown = [Span(f"{len(self._found)} shown", "muted")]
        return Box([Span(self._title)], rows, joined(keys), shown)

    async def press(self, key: str, character: str | None) -> str | None:
        if key in ("enter", "delete") and self._searched != self.typed.text:
            await self._load()  # Or the key would act on what an earlier search found.
        if key == "delete" and self._remove:
            return await self.act("remove")
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        id = action.removeprefix("open:")
        if id in self._found:
            self.menu.chosen = id
            await self._choose(self._found[id])
        elif action == "remove" and self._remove:
            item = self.menu.selected(self.items())
            if item:
                await self._remove(self._found[item])
        return await super().act(action)
