"""Passes an action on a linked room's request, item or agent to that room, which alone decides."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from control_room.actions.action import Action
from control_room.actions.subjects.inbox import ActOnItem, DismissItem, ReplyToItem
from control_room.actions.subjects.links import Reconnect
from control_room.actions.subjects.requests import Approve, Decided, Deny, OfferRules
from control_room.actions.subjects.team import HandOff, ReadScreen, Release, Restart
from control_room.base.errors import RoomError
from control_room.base.text import clean, excerpt
from control_room.model.inbox import InboxItem
from control_room.model.links import split_room
from control_room.relay.hops import HopCounter
from control_room.room.inbox.inbox import Inbox
from control_room.room.linking import imported
from control_room.room.linking.links import Links
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles

_LONGEST_SAYING = 20_000


@dataclass
class LinkHandlers:
    links: Links
    inbox: Inbox
    hop_counter: HopCounter

    @handles(Reconnect)
    async def reconnect(self, action: Reconnect, actor: Actor) -> None:
        self.links.reconnect(action.room)

    def room_of(self, action: Action[Any]) -> str | None:
        """Return the linked room that has to carry out an action, or None if this one has to."""
        match action:
            case ReplyToItem(id) | DismissItem(id) | ActOnItem(id):
                item = self.inbox.get(id)
                return item.room if item else None
            case Approve(id) | Deny(id) | OfferRules(id):
                return split_room(id)[1]
            case ReadScreen(name) | Restart(name) | Release(name) | HandOff(name):
                return split_room(name)[1]
        return None

    async def forward(self, action: Action[Any], room: str, actor: Actor) -> Any:
        """Have a room carry out an action, and return the result under this room's names."""
        if actor.pane is not None or actor.through_link:
            raise RoomError(f"Only this room's own operator may act in {excerpt(room)}.")

        async def call(far_action: Action[Any]) -> Any:
            return await self.links.call(room, far_action, actor.surface)

        match action:
            case ActOnItem(id, label):
                far_label = _far_label(self.inbox.find(id), label)
                said = await call(ActOnItem(split_room(id)[0], far_label))
                return f"{room}: {clean(said[:_LONGEST_SAYING])}"
            case ReplyToItem(id) | DismissItem(id):
                item = self.inbox.find(id)
                await call(replace(action, id=split_room(id)[0]))
                return item
            case Approve(id) | Deny(id):
                if asking := self.inbox.get(id):
                    self.hop_counter.end_chain_of(asking.agent)
                return _decided(await call(replace(action, id=split_room(id)[0])), id, room)
            case OfferRules(id):
                if offers := await call(OfferRules(split_room(id)[0])):
                    return offers
                raise RoomError(f"{room} offers no rule for this request.")
            case ReadScreen(name):
                return clean(await call(replace(action, agent=split_room(name)[0])))
        assert isinstance(action, Restart | Release | HandOff)
        result = imported.tidied(await call(replace(action, agent=split_room(action.agent)[0])))
        return replace(result, name=imported.name(result.name, room))


def _far_label(item: InboxItem, label: str) -> str:
    for offer in item.actions:
        if offer.label == label:
            return str(offer.fields["label"])
    offered = ", ".join(offer.label for offer in item.actions) or "nothing"
    raise RoomError(f"Item {item.id} has no {excerpt(label)!r}. It offers: {offered}.")


def _decided(far: Decided, id: str, room: str) -> Decided:
    far = imported.tidied(far)
    rules = far.rules and [
        replace(rule, agent=rule.agent and imported.name(rule.agent, room)) for rule in far.rules
    ]
    return Decided(id, far.decision, rules)
