"""Answers the operations whose results can be of any size, and so are spooled."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from control_room.relay.relay import Relay
from control_room.room.history.turns import TurnHistory
from control_room.room.linking.linked_rooms import LinkedRooms
from control_room.room.operator import export
from control_room.room.operator.history import search_words
from control_room.server.control.operations import Call, NoFields, operation
from control_room.server.control.spooling import Spooled, spool_list, spool_text
from control_room.store import listings
from control_room.store.store import Store


class Messages(msgspec.Struct):
    limit: int = 50


class Search(msgspec.Struct):
    text: str
    limit: int = 50


class Export(msgspec.Struct):
    thread: str


class Threads(msgspec.Struct):
    agent: str | None = None
    limit: int = 0


class Audit(msgspec.Struct):
    limit: int = 50
    search: str = ""
    agent: str | None = None


@dataclass
class ListingService:
    store: Store
    relay: Relay
    requests: LinkedRooms
    turns: TurnHistory

    @operation("pending")
    async def pending(self, request: NoFields, call: Call) -> Spooled:
        return await asyncio.to_thread(spool_list, self.requests.pending())

    @operation("messages", Messages)
    async def messages(self, request: Messages, call: Call) -> Spooled:
        return await self._spool_messages(request.limit, ())

    @operation("search", Search)
    async def search(self, request: Search, call: Call) -> Spooled:
        return await self._spool_messages(request.limit, search_words(request.text))

    @operation("export", Export)
    async def export(self, request: Export, call: Call) -> Spooled:
        return await export.as_markdown(self.store, self.relay, request.thread, spool_text)

    @operation("threads", Threads)
    async def threads(self, request: Threads, call: Call) -> Spooled:
        await self.turns.caught_up()
        return await self.store.read(
            lambda db: spool_list(listings.threads(db, request.limit, request.agent))
        )

    @operation("audit", Audit)
    async def audit(self, request: Audit, call: Call) -> Spooled:
        words = request.search.split()
        return await self.store.read(
            lambda db: spool_list(listings.decisions(db, request.limit, words, request.agent))
        )

    async def _spool_messages(self, limit: int, words: Sequence[str]) -> Spooled:
        """Return the latest messages that hold the words. One that waits has its present reason."""
        waiting = {message.id: message for message in self.relay.waiting()}
        return await self.store.read(
            lambda db: spool_list(waiting.get(m.id, m) for m in listings.messages(db, limit, words))
        )
