"""Tells each room that links this one what needs the operator here, and how the agents stand."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from control_room.base.background import Wakeup
from control_room.base.errors import RoomError
from control_room.cards.target import look_at_disk, names_files
from control_room.model import AgentSummary, Request
from control_room.model.events import (
    AgentChanged,
    AwaitsChanged,
    Event,
    Events,
    InboxChanged,
    RequestSettled,
    TaskChanged,
    TeamChanged,
    TurnChanged,
)
from control_room.model.inbox import InboxItem
from control_room.model.tasks import Task
from control_room.permissions.queue import RequestQueue
from control_room.room.inbox.inbox import Inbox
from control_room.room.linking.view_frames import (
    LARGEST_ITEM,
    MOST_BYTES,
    MOST_ITEMS,
    ItemShown,
    Settled,
    View,
)
from control_room.room.linking.wire import Wire

_CHANGES = (AgentChanged, AwaitsChanged, InboxChanged, TaskChanged, TeamChanged, TurnChanged)
_BETWEEN_VIEWS = 0.005


@dataclass(eq=False)
class _Reader:
    """Holds what one connection has been sent."""

    wire: Wire
    items: dict[str, tuple[InboxItem, int]] = field(default_factory=dict)
    """Each item that it has, with the size of its frame."""
    view: View | None = None
    changed: Wakeup = field(default_factory=Wakeup)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Publisher:
    """Sends how things stand now, so a slow or new connection only skips states."""

    def __init__(
        self,
        inbox: Inbox,
        requests: RequestQueue,
        team: Callable[[], list[AgentSummary]],
        find_task: Callable[[str], Task | None],
        events: Events,
    ) -> None:
        self._inbox = inbox
        self._requests = requests
        self._team = team
        self._find_task = find_task
        self._readers: set[_Reader] = set()
        events.subscribe(self._follow)

    def has_readers(self) -> bool:
        """Return whether another room shows this one's inbox at present."""
        return bool(self._readers)

    async def serve(self, wire: Wire) -> None:
        reader = _Reader(wire)
        self._readers.add(reader)
        try:
            while True:
                await self._update(reader)
                await wire.drain()
                await asyncio.sleep(_BETWEEN_VIEWS)
                await reader.changed.wait()
        finally:
            self._readers.discard(reader)

    async def catch_up(self) -> None:
        """Queue every change so far, so that an action's result comes after its effects."""
        for reader in list(self._readers):
            await self._update(reader)

    def _follow(self, event: Event) -> None:
        for reader in self._readers:
            if isinstance(event, RequestSettled) and event.request.id in reader.items:
                with contextlib.suppress(RoomError):  # After a huge edit, the reader has to ask.
                    reader.wire.send(Settled(event.request.id, event.decision))
            elif isinstance(event, _CHANGES):
                reader.changed.wake()

    async def _update(self, reader: _Reader) -> None:
        async with reader.turn:
            items = self._inbox.own_items()
            requests = {request.id: request for request in self._requests.pending()}
            listed: dict[str, tuple[InboxItem, int]] = {}
            changed: list[ItemShown] = []
            space = MOST_BYTES
            for item in items[:MOST_ITEMS]:
                if space < LARGEST_ITEM:
                    break
                sent, size = reader.items.get(item.id, (None, 0))
                if item != sent:
                    frame, size = await _item_frame(item, requests.get(item.id))
                    task = self._find_task(item.task) if item.task else None
                    changed.append(replace(frame, origin=task.origin if task else None))
                listed[item.id] = item, size
                space -= size
            view = View(self._team(), list(listed), len(items) - len(listed))
            if (listed, view) != (reader.items, reader.view):
                reader.items, reader.view = listed, view
                reader.wire.send(*changed, view)


async def _item_frame(item: InboxItem, request: Request | None) -> tuple[ItemShown, int]:
    """Return an item's frame and its size. A request is sent whole, or not as a request at all."""
    frame = ItemShown(item, request)
    if request and names_files(request):
        on_disk = await asyncio.to_thread(look_at_disk, request)
        old_text = on_disk.old_text.encode(errors="replace").decode()  # JSON has no stray bytes.
        frame = replace(frame, on_disk=on_disk._replace(old_text=old_text))
    with contextlib.suppress(UnicodeEncodeError):
        if (size := len(msgspec.json.encode(frame))) <= LARGEST_ITEM:
            return frame, size
    text = "This is too large to show through a link, or is not text. Deal with it in its own room."
    frame = ItemShown(replace(item, kind="blocked", text=text, gist="", in_pane=True, actions=()))
    return frame, len(msgspec.json.encode(frame))
