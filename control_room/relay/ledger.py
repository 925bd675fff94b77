"""The messages that still wait. Every change to one goes through here, to the store and views."""

from __future__ import annotations

from asyncio import Future
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from control_room.events import Events, MessageChanged
from control_room.model import WAITING, Message
from control_room.store.store import Store


class Ledger:
    def __init__(self, store: Store, events: Events) -> None:
        self._store = store
        self._events = events
        self._waiting: dict[str, Message] = {}
        self._by_recipient: dict[str, dict[str, Message]] = {}

    def get(self, id: str) -> Message | None:
        return self._waiting.get(id)

    def waiting(self, recipient: str | None = None) -> list[Message]:
        """In order of arrival."""
        chosen = self._waiting if recipient is None else self._by_recipient.get(recipient, {})
        return list(chosen.values())

    def enter(self, message: Message, *, new: bool = False) -> None:
        """Take note of a message as it is in the store."""
        for index in (self._waiting, self._by_recipient.setdefault(message.to, {})):
            if message.status in WAITING:
                index[message.id] = message
            else:
                index.pop(message.id, None)
        self._events.emit(MessageChanged(message, new))

    def change(self, messages: Iterable[Message], **fields: Any) -> Future[None]:
        return self.save([replace(message, **fields) for message in messages])

    def save(self, messages: Sequence[Message]) -> Future[None]:
        """Takes effect now. The result can be awaited to know that it is on disk."""
        write = self._store.update_messages(messages)
        self._store.unawaited(write)
        for message in messages:
            self.enter(message)
        return write

    def explain(self, reasons: dict[str, str]) -> None:
        """Say why messages wait. That changes often and ends with the room, so it is not stored."""
        for id, reason in reasons.items():
            if (message := self._waiting.get(id)) and message.reason != reason:
                self.enter(replace(message, reason=reason))
