"""Keeps what one linked room has last said of its agents and its inbox. No I/O."""

from __future__ import annotations

import time

import msgspec
from msgspec.structs import replace

from control_room.cards.styled import unstyled
from control_room.cards.summary import sentence
from control_room.cards.target import keep_disk, look_at_disk
from control_room.model import SYSTEM, AgentSummary
from control_room.model.inbox import InboxItem
from control_room.model.links import LinkedRequest, qualify
from control_room.room.inbox.derived import request_item
from control_room.room.linking import imported
from control_room.room.linking.view_frames import MOST_BYTES, MOST_ITEMS, ItemShown, View
from control_room.room.linking.wire import LinkError


class RoomView:
    """Holds one room's records under their names here. They are stale while its link is down."""

    def __init__(self, room: str, id: str, own_id: str) -> None:
        self.room = room
        self.id = id
        self._own_id = own_id
        self.stale = True
        self.agents: list[AgentSummary] = []
        self.items: dict[str, InboxItem] = {}
        self.requests: dict[str, LinkedRequest] = {}
        self._arrived: dict[str, ItemShown] = {}
        """The items that wait for a `View`, by their ids in the far room."""
        self._sizes: dict[str, int] = {}

    def take_item(self, frame: ItemShown) -> None:
        """Keep an item until a view lists it. Raises LinkError if the room sends too much."""
        if (frame.item.kind == "request") != (frame.request is not None) or (
            frame.request and frame.request.id != frame.item.id
        ):
            raise LinkError("It sent a request that does not fit its item.")
        self._arrived[frame.item.id] = frame
        self._sizes[frame.item.id] = len(msgspec.json.encode(frame))
        if len(self._sizes) > 2 * MOST_ITEMS or sum(self._sizes.values()) > 2 * MOST_BYTES:
            raise LinkError("It sent more items than a link carries.")

    def take_view(self, view: View) -> None:
        """Replace the agents and the items. One that was not sent again stays as it was."""
        room, now = self.room, time.time()
        items, requests = {}, {}
        for far_id in view.ids:
            id, frame = qualify(far_id, room), self._arrived.get(far_id)
            if frame and frame.request:
                request = requests[id] = imported.request(frame.request, frame.on_disk, room, now)
                items[id] = replace(request_item(request, unstyled(sentence(request))), room=room)
            elif frame:
                items[id] = imported.item(frame.item, room, now)
                if frame.origin and frame.origin.room_id == self._own_id:
                    items[id] = imported.renumbered(items[id], frame.origin)
            elif id in self.items and not self.stale:
                items[id] = self.items[id]
                if id in self.requests:
                    requests[id] = self.requests[id]
        if view.left_out:
            more = _left_out_item(room, view.left_out, now)
            items[more.id] = more
        self.agents = [imported.agent(agent, room) for agent in view.agents]
        self.items, self.requests, self.stale = items, requests, False
        self._arrived = {}
        self._sizes = {id: self._sizes.get(id, 0) for id in view.ids}

    def remove_request(self, id: str) -> LinkedRequest | None:
        if request := self.requests.pop(id, None):
            del self.items[id]
        return request

    def go_stale(self) -> None:
        self.stale, self._arrived, self._sizes = True, {}, {}
        self.agents = [
            replace(agent, state="unknown", activity="unknown", detail="link down", waits_for=())
            for agent in self.agents
        ]
        self.items = {id: replace(item, stale=True) for id, item in self.items.items()}
        self.requests = {
            id: keep_disk(replace(request, stale=True), look_at_disk(request))
            for id, request in self.requests.items()
        }


def _left_out_item(room: str, number: int, now: float) -> InboxItem:
    return InboxItem(
        id=qualify("more", room),
        kind="message",
        agent=qualify(SYSTEM, room),
        title="has more items than a link carries",
        text=f"{number:,} more will come as these are dealt with. Its own room shows them all.",
        created=now,
        in_pane=True,
        room=room,
    )
