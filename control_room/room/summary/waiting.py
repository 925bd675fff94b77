"""Records how long each agent waits for the operator, by following the inbox."""

from __future__ import annotations

import time
from collections.abc import Iterable
from functools import partial

from control_room.model.events import Event, Events, InboxChanged
from control_room.model.inbox import InboxItem
from control_room.room.inbox.inbox import Inbox
from control_room.store.store import Store
from control_room.store.summary import Wait, add_waits, waits_since


def holds_up_agent(item: InboxItem) -> bool:
    """Return whether an item's agent waits for the operator to deal with it."""
    return item.asks or item.kind in ("request", "question", "blocked")


def seconds_by_agent(waits: Iterable[Wait], since: float) -> dict[str, float]:
    """Return how long each agent waited after a moment. Waits that overlap count once."""
    seconds: dict[str, float] = {}
    counted_to: dict[str, float] = {}
    for agent, began, ended in sorted(waits):
        start = max(began, counted_to.get(agent, since))
        if ended > start:
            seconds[agent] = seconds.get(agent, 0.0) + ended - start
            counted_to[agent] = ended
    return seconds


class WaitLog:
    """Stores each wait when it ends, and knows those that go on."""

    def __init__(self, inbox: Inbox, store: Store, events: Events) -> None:
        self._inbox = inbox
        self._store = store
        self._events = events
        self._open: dict[str, InboxItem] = {}

    def open(self) -> None:
        self._open = {item.id: item for item in self._inbox.items() if holds_up_agent(item)}
        self._events.subscribe(self._follow)

    def close(self) -> None:
        """Store the waits that go on, since a request does not outlast the room."""
        self._save(self._open.values())

    async def seconds_since(self, moment: float) -> dict[str, float]:
        """Return how long each agent has waited for the operator after a moment."""
        going_on = _ending_now(self._open.values())
        ended = await self._store.run(partial(waits_since, moment=moment))
        return seconds_by_agent([*going_on, *ended], moment)

    def _follow(self, event: Event) -> None:
        if not isinstance(event, InboxChanged):
            return
        ended = []
        for id in event.ids:
            item = self._inbox.get(id)
            if item and holds_up_agent(item):
                self._open[id] = item
            elif id in self._open:
                ended.append(self._open.pop(id))
        self._save(ended)

    def _save(self, items: Iterable[InboxItem]) -> None:
        waits = _ending_now(items)
        if waits:
            self._store.keep(partial(add_waits, waits=waits))


def _ending_now(items: Iterable[InboxItem]) -> list[Wait]:
    now = time.time()
    return [(item.agent, item.created, now) for item in items]
