"""Reads the stored messages, turns and decisions that a surface shows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from control_room.base.errors import RoomError
from control_room.model import (
    AuditEntry,
    Conversation,
    Message,
    Turn,
)
from control_room.model.turns import Thread
from control_room.relay.relay import Relay
from control_room.room.history.turns import TurnHistory
from control_room.room.operator.export import as_markdown
from control_room.store.store import Store


@dataclass
class History:
    _store: Store
    _relay: Relay
    _turns: TurnHistory

    async def turns(self, agent: str, limit: int = 100) -> list[Turn]:
        """Return an agent's latest turns, oldest first."""
        return await self._store.turns(agent, limit)

    async def threads(self, agent: str | None = None, limit: int = 0) -> list[Thread]:
        """Return the agents' records of turns, the most recently active last."""
        await self._turns.caught_up()
        return await self._store.threads(agent, limit)

    async def messages_of(self, turn: Turn) -> list[Message]:
        """Return the messages that started a turn, but for those that were pruned."""
        return await self.with_ids(turn.messages)

    async def with_ids(self, ids: Iterable[str]) -> list[Message]:
        """Return the messages that have these ids, but for those that were pruned."""
        found = [await self._store.message(id) for id in ids]
        return self._up_to_date([message for message in found if message])

    async def export(self, thread: str) -> str:
        """Return a thread, or a `#channel`, as Markdown."""
        return await as_markdown(self._store, self._relay, thread, "".join)

    async def messages(
        self,
        limit: int = 200,
        *,
        channel: str | None = None,
        direct: bool = False,
        thread: str | None = None,
    ) -> list[Message]:
        """Return the latest messages, oldest first: of a channel, of none, or of a thread."""
        return self._up_to_date(
            await self._store.messages(limit, channel=channel, direct=direct, thread=thread)
        )

    async def search(self, text: str, limit: int = 200) -> list[Message]:
        """Return the latest messages that hold every word of the text, oldest first."""
        return self._up_to_date(await self._store.search(search_words(text), limit))

    async def conversations(self, limit: int = 100) -> list[Conversation]:
        """Return the threads of messages, most recently active first."""
        return await self._store.conversations(limit)

    async def audit(
        self, limit: int = 200, search: str = "", agent: str | None = None
    ) -> list[AuditEntry]:
        """Return the latest decisions that hold every word of the search, oldest first."""
        return await self._store.audit(limit, search.split(), agent)

    def _up_to_date(self, stored: list[Message]) -> list[Message]:
        return [self._relay.open_messages.get(message.id) or message for message in stored]


def search_words(text: str) -> list[str]:
    """Split a search into words. Raises RoomError if it has none."""
    if not text.split():
        raise RoomError("Give a word to search for.")
    return text.split()
