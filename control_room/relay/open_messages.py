"""Holds the messages that still wait, and passes every change to one to the store and the views."""

from __future__ import annotations

from asyncio import Future
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from control_room.model import WAITING, Message, Turn
from control_room.model.events import Events, MessageChanged
from control_room.store.store import Store

_Index = dict[str, Message]


class OpenMessages:
    def __init__(self, store: Store, events: Events, observer: Callable[[Message], None]) -> None:
        """Call `observer` after the views for each change, so that it may make the next one."""
        self._store = store
        self._events = events
        self._observer = observer
        self._waiting: _Index = {}
        self._by_recipient: defaultdict[str, _Index] = defaultdict(dict)
        self._queued: defaultdict[str, _Index] = defaultdict(dict)
        self._not_quiet: defaultdict[str, _Index] = defaultdict(dict)

    def get(self, id: str) -> Message | None:
        return self._waiting.get(id)

    def waiting(self, recipient: str | None = None) -> list[Message]:
        """Return the waiting messages of one recipient or of all, in order of arrival."""
        chosen = self._waiting if recipient is None else self._by_recipient.get(recipient, {})
        return list(chosen.values())

    def queued(self, recipient: str) -> list[Message]:
        """Return a recipient's queued messages, in the order in which they became free to go."""
        return list(self._queued[recipient].values())

    def load(self, recipient: str) -> int:
        """Return how many messages count towards a recipient's limit.

        Quiet ones do not, since they would shut out the message that they wait for.
        """
        return len(self._not_quiet[recipient])

    def enter(self, message: Message, *, new: bool = False) -> None:
        """Take note of a message as it is in the store."""
        waits, to = message.status in WAITING, message.to
        if (before := self._waiting.get(message.id)) and before.to != to:
            for by_name in (self._by_recipient, self._queued, self._not_quiet):
                by_name[before.to].pop(message.id, None)
        for index, belongs in (
            (self._waiting, waits),
            (self._by_recipient[to], waits),
            (self._queued[to], message.status == "queued"),
            (self._not_quiet[to], waits and not message.quiet),
        ):
            if belongs:
                index[message.id] = message
            else:
                index.pop(message.id, None)
        self._events.emit(MessageChanged(message, new))
        self._observer(message)

    def change(self, messages: Iterable[Message], **fields: Any) -> Future[None]:
        return self.save([replace(message, **fields) for message in messages])

    def save(self, messages: Sequence[Message]) -> Future[None]:
        """Apply changes at once, and return a future that ends when they are on disk."""
        write = self._store.update_messages(messages)
        for message in messages:
            self.enter(message)
        return write

    def deliver(self, messages: Sequence[Message], turn: Turn | None = None) -> None:
        """Mark messages as delivered. The turn that took them is stored in the same commit.

        After a crash, each is then either still waiting or part of an unfinished turn.
        """
        delivered = [replace(m, status="delivered", reason=None, hold=None) for m in messages]
        if turn:
            self._store.save_receipt(turn, delivered)
        else:
            self._store.update_messages(delivered)
        for message in delivered:
            self.enter(message)

    async def until_stored(self) -> None:
        """Wait for a failed disk to take every change so far."""
        await self._store.retry_until_stored(self._store.caught_up)

    def gather(self, messages: Sequence[Message]) -> None:
        """Apply changes at once, and store them in one commit with those that follow shortly."""
        if messages:
            self._store.gather(messages)
            for message in messages:
                self.enter(message)

    def explain(self, reasons: dict[str, str]) -> None:
        """Say why messages wait. That changes often and ends with the room, so it is not stored."""
        for id, reason in reasons.items():
            if (message := self._waiting.get(id)) and message.reason != reason:
                self.enter(replace(message, reason=reason))
