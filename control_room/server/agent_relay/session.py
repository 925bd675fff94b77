"""What lasts from one of a client's connections to its next: its ids and sequence numbers."""

from __future__ import annotations

import secrets
import time
from collections import Counter
from collections.abc import Callable
from typing import Protocol

from control_room.model import Message
from control_room.relay.feed import Feed
from control_room.server.agent_relay import translate


class Line(Protocol):
    stalled: bool

    def write(self, data: bytes) -> None: ...

    def evict(self) -> None: ...


class Session:
    def __init__(self, name: str, feed: Feed | None, waits: Callable[[str], object]) -> None:
        """Without a feed it only sends: the name's mail goes to a pane."""
        self.name = name
        self.feed = feed
        self.id, self.token = secrets.token_hex(8), secrets.token_hex(16)
        self.lines: list[Line] = []
        self._waits = waits
        self._since = 0.0
        self._counters: Counter[tuple[str, str]] = Counter()
        self._numbers: dict[str, int] = {}
        """Of the deliveries that may have to be repeated."""

    def attach(self, line: Line) -> None:
        self.lines.append(line)
        if self.feed and len(self.lines) == 1:
            self._since = time.time()
            self._numbers = {id: seq for id, seq in self._numbers.items() if self._waits(id)}
            self.feed.connect(self._hand_over)

    def detach(self, line: Line) -> None:
        self.lines.remove(line)
        if self.feed and not self.lines:
            self.feed.connect(None)
        self.pace()

    def pace(self) -> None:
        if self.feed and self.lines:
            self.feed.block(all(line.stalled for line in self.lines))

    def acknowledged(self, id: str) -> None:
        self._numbers.pop(id, None)
        if self.feed:
            self.feed.acknowledged(id)

    def write(self, data: bytes) -> None:
        for line in self.lines:
            line.write(data)

    def _hand_over(self, message: Message) -> bool:
        if translate.is_channel_message(message):
            self.write(translate.channel_frame(message))
            return False
        if (seq := self._numbers.get(message.id)) is None:
            stream = message.meta.topic or "", message.sender
            seq = self._numbers[message.id] = self._counters[stream] = self._counters[stream] + 1
        offline = not message.attempts and message.created < self._since
        self.write(translate.deliver_frame(message, seq, self.id, offline=offline))
        return True
