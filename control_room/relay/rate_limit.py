"""Limits how many messages one sender may send in a minute. No I/O."""

from __future__ import annotations

from collections import Counter

from control_room.relay.directory import Undeliverable

_WINDOW = 60.0


class RateLimitExceeded(Undeliverable):
    def __init__(self, sender: str, limit: int, *, first: bool) -> None:
        self.first = first
        """Whether this is the sender's first refusal of the minute."""
        super().__init__(
            f"{sender} has sent {limit:,} messages within a minute (relay.max_rate). The rest of "
            "that minute's are refused too. Wait, and send them again."
        )


class RateLimit:
    def __init__(self) -> None:
        self._sent: Counter[str] = Counter()
        self._until = 0.0

    def count(self, sender: str, limit: int, now: float) -> None:
        """Count one message. Raises RateLimitExceeded if it is over the limit."""
        if now >= self._until:
            self._sent.clear()
            self._until = now + _WINDOW
        self._sent[sender] += 1
        if self._sent[sender] > limit:
            raise RateLimitExceeded(sender, limit, first=self._sent[sender] == limit + 1)
