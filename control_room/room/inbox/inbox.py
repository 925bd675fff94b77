"""Stores the inbox's items, follows the sources of derived ones, and announces each change."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.base.text import excerpt
from control_room.model.events import Event, Events, InboxChanged
from control_room.model.inbox import InboxItem
from control_room.room.inbox.contents import Contents
from control_room.store.store import Store

_DISMISSED = "inbox dismissed"


class _Source(NamedTuple):
    items: Callable[[], Iterable[InboxItem]]
    changed_by: Callable[[Event], bool]


class Inbox:
    """The list of all that needs the operator. Any part of the room may add to it.

    Use `add` and `remove` for something that happened: the item is stored, and outlasts a restart.
    Use `follow` for something that is true for a while, and that your part keeps itself.
    """

    def __init__(self, store: Store, events: Events, lifetime: Lifetime) -> None:
        self._store = store
        self._events = events
        self._lifetime = lifetime
        self._contents = Contents()
        self._sources: dict[str, _Source] = {}
        self._outdated: set[str] = set()
        """The sources that an event has changed since they were last read."""
        self._touched: dict[str, None] = {}
        """The ids of the items that changed since the last `InboxChanged`, in order."""
        self._announcement: asyncio.Handle | None = None
        events.subscribe(self._take_event)

    async def open(self) -> None:
        self._contents.dismissed = await self._store.fact(_DISMISSED, {})
        for item in await self._store.inbox_items():
            self._contents.keep(item)

    # Reading

    def items(self) -> list[InboxItem]:
        """Return the items, requests first. The caller must not change the list."""
        self._read_sources()
        return self._contents.items()

    def own_items(self) -> list[InboxItem]:
        """Return the items without those of linked rooms."""
        return [item for item in self.items() if item.room is None]

    def urgent(self) -> Iterable[InboxItem]:
        """Return the items up to the first message that asks nothing."""
        return takewhile(lambda item: item.kind != "message" or item.asks, self.items())

    def count(self) -> int:
        self._read_sources()
        return self._contents.count()

    def get(self, id: str) -> InboxItem | None:
        self._read_sources()
        return self._contents.get(id)

    def find(self, id: str) -> InboxItem:
        """Return an item. Raises RoomError if the inbox has none with that id."""
        if item := self.get(id):
            return item
        raise RoomError(
            f"The inbox has no item {excerpt(id)!r}. It may have been dealt with already. "
            "`control-room inbox` lists the items."
        )

    def keeps(self, id: str) -> bool:
        """Return whether a stored item has this id."""
        return id in self._contents.kept

    def kept_for(self, agent: str) -> list[InboxItem]:
        """Return the stored items about one agent."""
        return [item for item in self._contents.kept.values() if item.agent == agent]

    # Adding and removing

    def add(self, item: InboxItem) -> None:
        """Store an item. It replaces one with the same id, whose age it takes over."""
        earlier = self._contents.kept.get(item.id)
        if earlier:
            item = replace(item, created=earlier.created)
        if item != earlier:
            self._contents.keep(item)
            self._store.save_inbox_item(item)
            self._touch([item.id])

    def remove(self, id: str) -> None:
        """Remove a stored item, if there is one with that id."""
        if id in self._contents.kept:
            self._contents.remove(id)
            self._store.delete_inbox_item(id)
            self._touch([id])

    def dismiss(self, id: str) -> None:
        """Remove a stored item, or hide a derived one until its text changes."""
        if id in self._contents.kept:
            self.remove(id)
        elif self.get(id):
            self._contents.remove(id)
            self._save_dismissals()
            self._touch([id])

    def follow(
        self,
        name: str,
        items: Callable[[], Iterable[InboxItem]],
        changed_by: Callable[[Event], bool],
    ) -> None:
        """List what `items` returns, and call it again after an event that `changed_by` accepts."""
        self._sources[name] = _Source(items, changed_by)
        self.refresh(name)

    def refresh(self, name: str) -> None:
        """Read a source again, after a change that no event reports."""
        self._outdated.add(name)
        self._announce_soon()

    # Following changes

    def _take_event(self, event: Event) -> None:
        for name, source in self._sources.items():
            if name not in self._outdated and source.changed_by(event):
                self._outdated.add(name)
                self._announce_soon()

    def _read_sources(self) -> None:
        dismissals = len(self._contents.dismissed)
        while self._outdated:
            name = self._outdated.pop()
            self._touch(self._contents.derive(name, self._sources[name].items()))
        if len(self._contents.dismissed) != dismissals:
            self._save_dismissals()

    def _save_dismissals(self) -> None:
        if not self._lifetime.stopping:
            self._store.set_fact(_DISMISSED, self._contents.dismissed)

    def _touch(self, ids: list[str]) -> None:
        if ids:
            self._touched |= dict.fromkeys(ids)
            self._announce_soon()

    def _announce_soon(self) -> None:
        if self._announcement is None:
            self._announcement = asyncio.get_running_loop().call_soon(self._announce)

    def _announce(self) -> None:
        try:
            self._read_sources()
        finally:
            self._announcement = None
        touched, self._touched = tuple(self._touched), {}
        if touched and not self._lifetime.stopping:
            self._events.emit(InboxChanged(self._contents.count(), touched))
