"""Brings the linked rooms' items into this room's inbox, and their requests beside its own."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from control_room.actions.subjects.requests import FindDecision
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.model import SYSTEM, AgentSummary, Decision, Request
from control_room.model.events import (
    Event,
    Events,
    LinkChanged,
    LinkedAgentsChanged,
    RequestOpened,
    RequestSettled,
)
from control_room.model.inbox import InboxItem, ItemAction
from control_room.model.links import STOPPED, LinkedRequest, Peer, qualify, split_room
from control_room.permissions.queue import RequestQueue
from control_room.room.inbox.inbox import Inbox
from control_room.room.linking import imported
from control_room.room.linking.frames import Beat
from control_room.room.linking.links import Links
from control_room.room.linking.room_view import RoomView
from control_room.room.linking.view_frames import ItemShown, Settled, View
from control_room.room.linking.wire import LinkError

_SOURCE = "linked rooms"
_FAILURE_AFTER = 2.0
"""A link that comes back sooner than this never becomes an item."""
_MOST_INQUIRIES = 8
"""How many views' ended requests are kept, at most, for a room that does not answer about them."""


class LinkedRooms:
    """Follows each room under `rooms:`, and announces its requests like local ones."""

    def __init__(
        self, links: Links, inbox: Inbox, requests: RequestQueue, events: Events, tasks: Tasks
    ) -> None:
        self._links = links
        self._inbox = inbox
        self._own_requests = requests
        self._events = events
        self._tasks = tasks
        self._views: dict[str, RoomView] = {}
        self._failed: set[str] = set()
        """The links that have been down for long enough to need the operator."""
        self._failing: dict[str, asyncio.TimerHandle] = {}
        self._inquiries: Counter[str] = Counter()
        links.receive(ItemShown, "far", self._take_item)
        links.receive(Settled, "far", self._take_decision)
        links.receive(View, "far", self._take_view)
        events.subscribe(self._follow)
        inbox.follow(_SOURCE, self._items, lambda event: False)

    # Reading

    def in_order(self) -> list[RoomView]:
        """Return the rooms that have been reached, as the settings list them."""
        return [self._views[peer.name] for peer in self._links.peers() if peer.name in self._views]

    def agents(self) -> list[AgentSummary]:
        return [agent for view in self.in_order() for agent in view.agents]

    def pending(self) -> list[Request]:
        """Return the open requests of this room and of the linked ones, oldest first."""
        linked = [request for view in self._views.values() for request in view.requests.values()]
        own = self._own_requests.pending()
        return sorted([*own, *linked], key=lambda request: request.created) if linked else own

    def is_open(self, id: str) -> bool:
        return self._linked_request(id) is not None or self._own_requests.is_open(id)

    async def find(self, id: str) -> Request:
        """Return an open request of any of these rooms. Raises RoomError for any other."""
        return self._linked_request(id) or await self._own_requests.find(id)

    def _linked_request(self, id: str) -> LinkedRequest | None:
        view = self._views.get(split_room(id)[1] or "")
        return view.requests.get(id) if view else None

    def _items(self) -> Iterator[InboxItem]:
        for view in self._views.values():
            yield from view.items.values()
        for peer in self._links.peers():
            if peer.name in self._failed:
                yield _failure_item(peer)

    # Following the links

    def _follow(self, event: Event) -> None:
        if not isinstance(event, LinkChanged):
            return
        name, now = event.room.name, self._links.find(event.room.name)
        peer = now if now and now.linked and now.name == name else None
        view = self._views.get(name)
        if view and (peer is None or peer.id != view.id or peer.reason == STOPPED):
            why = "has stopped" if peer and peer.reason == STOPPED else "is no longer linked"
            for request in self._views.pop(name).requests.values():
                self._events.emit(RequestSettled(request, _withdrawn(f"{name} {why}")))
        elif view:
            view.go_stale()
        if peer and peer.up:
            self._views.setdefault(name, RoomView(name, peer.id, self._links.own_id))
        self._note_failure(name, bool(peer and peer.state == "down" and peer.reason != STOPPED))
        self._inbox.refresh(_SOURCE)

    def _note_failure(self, name: str, is_down: bool) -> None:
        def fail() -> None:
            self._failed.add(name)
            self._inbox.refresh(_SOURCE)

        if is_down and name not in self._failing:
            self._failing[name] = asyncio.get_running_loop().call_later(_FAILURE_AFTER, fail)
        elif not is_down and name in self._failing:
            self._failing.pop(name).cancel()
            self._failed.discard(name)

    # Following each room

    def _view_of(self, peer: Peer) -> RoomView:
        if peer.name not in self._views or not peer.up:
            raise LinkError("It sent its inbox to a room that does not link it.")
        return self._views[peer.name]

    async def _take_item(self, peer: Peer, frame: ItemShown) -> None:
        self._view_of(peer).take_item(frame)

    async def _take_decision(self, peer: Peer, frame: Settled) -> None:
        if request := self._view_of(peer).remove_request(qualify(frame.id, peer.name)):
            self._inbox.refresh(_SOURCE)
            self._events.emit(RequestSettled(request, imported.decision(frame.decision, peer.name)))

    async def _take_view(self, peer: Peer, frame: View) -> None:
        view = self._view_of(peer)
        # ssh holds a small write until the last is acknowledged, which takes 40 ms with no reply.
        self._links.send(peer.name, Beat())
        agents, items, requests = view.agents, view.items, view.requests
        view.take_view(frame)
        if view.items != items:
            self._inbox.refresh(_SOURCE)
        for id, request in view.requests.items():
            if id not in requests:
                self._events.emit(RequestOpened(request))
        if ended := [request for id, request in requests.items() if id not in view.requests]:
            self._tasks.start(self._announce_missed_endings(peer.name, ended))
        if view.agents != agents:
            self._events.emit(LinkedAgentsChanged(peer.name))

    async def _announce_missed_endings(self, room: str, ended: list[LinkedRequest]) -> None:
        may_ask = self._inquiries[room] < _MOST_INQUIRIES
        self._inquiries[room] += 1
        try:
            await asyncio.gather(*(self._announce_ending(one, ask=may_ask) for one in ended))
        finally:
            self._inquiries[room] -= 1

    async def _announce_ending(self, request: LinkedRequest, *, ask: bool) -> None:
        """Announce that a request has ended unseen. With `ask`, its room's audit log says how."""
        decision = _withdrawn(f"{request.room} no longer lists it")
        with contextlib.suppress(RoomError, ValueError):
            find = FindDecision(split_room(request.id)[0])
            if ask and (entry := await self._links.call(request.room, find, "link")):
                decision = imported.decision(entry.as_decision(), request.room)
        if not self.is_open(request.id):
            self._events.emit(RequestSettled(request, decision))


def _withdrawn(why: str) -> Decision:
    return Decision(behavior="withdrawn", by=SYSTEM, message=why)


def _failure_item(peer: Peer) -> InboxItem:
    return InboxItem(
        id=f"link-{peer.name}",
        kind="failure",
        agent=SYSTEM,
        title=f"The link to {peer.name} is down",
        text=f"{peer.reason} The room keeps trying.",
        created=time.time(),
        actions=(ItemAction("retry", "reconnect", {"room": peer.name}),),
    )
