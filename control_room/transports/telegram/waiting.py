"""Lists whatever waits for the operator, each item under a key that its buttons carry.

A key names what was shown. So a button cannot act on a later request, or on a held message whose
text has been changed since.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from control_room.model import EVERYONE, SYSTEM, Leftover, Message, Request
from control_room.model.inbox import InboxItem
from control_room.model.links import LinkedRequest
from control_room.transports.interface import TransportContext
from control_room.transports.telegram.texts import digest

_MOST_CARDS = 20
"""Beyond requests and held mail, further items get their cards as these are dealt with."""
HOLDS = ("review", "loop")
"""A pause and the leftovers get one card each, however many messages they hold."""


@dataclass(frozen=True)
class Held:
    records: tuple[Message, ...]


@dataclass(frozen=True)
class Paused:
    name: str


@dataclass(frozen=True)
class Unfinished:
    leftovers: tuple[Leftover, ...]


WaitingItem = Request | Held | Paused | Unfinished | InboxItem


def key_of_held(message: Message) -> str:
    return digest("held", message.post, message.body)


def has_gone_stale(item: WaitingItem) -> bool:
    """Return whether an item comes from a room whose link is down."""
    return isinstance(item, LinkedRequest | InboxItem) and item.stale


def waiting(context: TransportContext) -> dict[str, WaitingItem]:
    """Return the waiting items that this channel's `approvals` setting lets it see."""
    return dict(_waiting(context, context.oversees))


def _waiting(
    context: TransportContext, oversees: Callable[[str], bool]
) -> Iterator[tuple[str, WaitingItem]]:
    room = context.operator("").state
    yield from ((request.id, request) for request in room.pending() if oversees(request.agent))
    posts: dict[str, list[Message]] = {}
    for message in room.waiting():
        if message.hold in HOLDS and oversees(message.sender):
            posts.setdefault(key_of_held(message), []).append(message)
    yield from ((key, Held(tuple(records))) for key, records in posts.items())
    yield from ((digest("pause", name), Paused(name)) for name in room.paused() if oversees(name))
    if oversees(EVERYONE) and (left := tuple(room.leftovers())):
        yield digest("unfinished", *(item.id for item in left)), Unfinished(left)
    others = [item for item in inbox_items(context) if item.has_plain_card]
    for item in others[:_MOST_CARDS]:
        yield digest("item", item.id, item.text), item


def inbox_items(context: TransportContext) -> list[InboxItem]:
    """Return the inbox's items that this channel's `approvals` setting lets it see."""
    return [
        item
        for item in context.operator("").state.inbox()
        if context.oversees(EVERYONE if item.agent == SYSTEM else item.agent)
    ]
