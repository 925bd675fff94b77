"""Limits how many messages may wait for one recipient. No I/O."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from control_room.model import OPERATOR
from control_room.model.events import Events, QueueChanged
from control_room.relay.directory import Undeliverable
from control_room.relay.open_messages import OpenMessages


class QueueFull(Undeliverable):
    """Says that a queue is full. Try again after a QueueChanged event that accepts."""

    def __init__(self, names: Sequence[str], limit: int) -> None:
        self.names = names
        super().__init__(
            f"The queue of {', '.join(names)} is full, with {limit} messages waiting "
            "(relay.queue_limit). Send it again once they have been read."
        )


class Queues:
    def __init__(self, open_messages: OpenMessages, events: Events) -> None:
        self.storing: Counter[str] = Counter()
        """Records on their way to the disk, which count towards their recipients' limits."""
        self._open_messages = open_messages
        self._events = events
        self._full: set[str] = set()

    def refuses(self, name: str, limit: int) -> bool:
        load = self._open_messages.load(name) + self.storing[name]
        if name == OPERATOR or load < limit:
            return False
        if name not in self._full:
            self._full.add(name)
            self._events.emit(QueueChanged(name, load, accept=False))
        return True

    def changed(self, name: str, limit: int) -> None:
        if name in self._full and (load := self._open_messages.load(name)) <= limit // 2:
            self._full.remove(name)
            self._events.emit(QueueChanged(name, load, accept=True))
