"""Tracks the connections that wait for space in a full queue."""

from __future__ import annotations

from collections.abc import Callable

from control_room.model.events import Event, Events, QueueChanged
from control_room.relay.queues import QueueFull
from control_room.relay.relay import Relay


class Backpressure:
    """Wakes waiting connections when a queue has space, and remembers queues that stay full."""

    def __init__(self, relay: Relay, events: Events) -> None:
        self.waiters: set[Callable[[], None]] = set()
        """Each is called once, when a full queue next has space."""
        self._relay = relay
        self._stuck: set[str] = set()
        events.subscribe(self._on_event)

    def is_worth_waiting(self, full: QueueFull) -> bool:
        """Return False if a wait has already timed out for each of the full queues."""
        return not self._stuck.issuperset(full.names)

    def timed_out(self, full: QueueFull) -> None:
        """Record that these queues stayed full for a whole wait."""
        self._stuck.update(full.names)

    def depth(self, full: QueueFull) -> int:
        """Return the length of the first of the full queues."""
        return self._relay.open_messages.load(full.names[0])

    def _on_event(self, event: Event) -> None:
        if isinstance(event, QueueChanged) and event.accept:
            self._stuck.discard(event.name)
            while self.waiters:
                wake = self.waiters.pop()
                wake()
