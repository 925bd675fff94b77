"""Handles the actions that list the inbox and deal with its items."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from control_room.actions.action import Action
from control_room.actions.subjects.inbox import (
    ActOnItem,
    DismissItem,
    DismissMessages,
    ListInbox,
    ReplyToItem,
)
from control_room.actions.table import BY_NAME
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import OPERATOR
from control_room.model.inbox import InboxItem
from control_room.model.meta import MessageMeta
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.board.board import Board
from control_room.room.inbox.inbox import Inbox
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.store.store import Store


@dataclass
class InboxHandlers:
    inbox: Inbox
    relay: Relay
    store: Store
    board: Board
    do: Callable[[Action[Any], Actor], Awaitable[Any]]
    """Carries out another action, with the usual check of authority."""

    @handles(ListInbox)
    async def list_items(self, action: ListInbox, actor: Actor) -> list[InboxItem]:
        return self.inbox.items()

    @handles(ReplyToItem)
    async def reply(self, action: ReplyToItem, actor: Actor) -> InboxItem:
        item = self._find_other_than_request(action.id)
        if item.reply_to is None:
            raise RoomError(f"Item {item.id} takes no reply. {_choices(item)}")
        meta = MessageMeta(inbox_item=item.id)
        await self.relay.send(Draft(OPERATOR, item.reply_to, action.text, item.thread, meta=meta))
        self.inbox.dismiss(item.id)
        if item.task and item.kind == "blocked":
            await self.board.resume(item.task)
        await self.store.caught_up()
        return item

    @handles(DismissItem)
    async def dismiss(self, action: DismissItem, actor: Actor) -> InboxItem:
        item = self._find_other_than_request(action.id)
        self.inbox.dismiss(item.id)
        await self.store.caught_up()
        return item

    @handles(DismissMessages)
    async def dismiss_messages(self, action: DismissMessages, actor: Actor) -> list[str]:
        items = [item for item in self.inbox.items() if item.kind == "message" and not item.asks]
        ids = [item.id for item in items if item.room is None]
        for id in ids:
            self.inbox.dismiss(id)
        await self.store.caught_up()
        linked = [item.id for item in items if item.room and not (item.stale or item.in_pane)]
        await asyncio.gather(*(self.do(DismissItem(id), actor) for id in linked))
        return ids + linked

    @handles(ActOnItem)
    async def act(self, action: ActOnItem, actor: Actor) -> str:
        item = self._find_other_than_request(action.id)
        offer = next((offer for offer in item.actions if offer.label == action.label), None)
        if offer is None:
            raise RoomError(f"Item {item.id} has no {excerpt(action.label)!r}. {_choices(item)}")
        offered = BY_NAME[offer.action].parse(offer.fields)
        result = await self.do(offered, actor)
        if offer.settles:
            self.inbox.remove(item.id)
        return result if isinstance(result, str) else offered.report(result, _command)

    def _find_other_than_request(self, id: str) -> InboxItem:
        item = self.inbox.find(id)
        if item.kind == "request":
            raise RoomError(
                f"{id} is a request, which needs a decision: `control-room approve {id}`, or "
                f"`control-room deny {id} --reason TEXT`."
            )
        return item


def _choices(item: InboxItem) -> str:
    """Return a sentence that lists the commands that work on an item."""
    commands = [f"do {item.id} {offer.label}" for offer in item.actions]
    if item.reply_to:
        commands.append(f"reply {item.id} TEXT")
    commands.append(f"dismiss {item.id}")
    return "Use " + " or ".join(f"`control-room inbox {words}`" for words in commands) + "."


def _command(name: str) -> str:
    return f"`control-room {BY_NAME[name].cli}`"
