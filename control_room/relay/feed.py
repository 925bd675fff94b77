"""Delivers to a program on a socket, which takes many messages at once and acknowledges each.

A repeat keeps its id, by which the program knows it. So unlike `DeliveryLoop`, a feed need not
have an attempt on disk before it makes it.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.model import Message
from control_room.relay.delivery_loop import RelayAccess

ACK_WAIT = 5.0
MOST_ATTEMPTS = 5

Writer = Callable[[Message], bool]
"""Writes a message out, and says whether it will be acknowledged. RoomError fails the message."""


class Feed:
    def __init__(self, name: str, relay: RelayAccess, absent: str = "is not connected") -> None:
        self._name = name
        self._relay = relay
        self._open_messages = relay.open_messages
        self._absent = f"{name} {absent}"
        self._writer: Writer | None = None
        self._blocked = False
        self._sent: dict[str, float] = {}
        self._timer: asyncio.TimerHandle | None = None

    def connect(self, writer: Writer | None) -> None:
        """Use a new connection, or none. Whatever was not acknowledged is sent again."""
        self.close()
        self._writer, self._blocked = writer, False
        unacknowledged = [
            m for m in self._open_messages.waiting(self._name) if m.status == "delivering"
        ]
        self._open_messages.gather(
            [self._relay.holds.apply(m, reviewed=True) for m in unacknowledged]
        )
        self.wake()

    def block(self, blocked: bool) -> None:
        """Stop sending while the program is not reading, or go on once it has caught up."""
        self._blocked = blocked
        self.wake()

    def wake(self) -> None:
        for message in self._open_messages.queued(self._name):
            if self._writer and not self._blocked:
                self._hand_over(message.id, self._writer)
            else:
                why = f"{self._name} is not reading" if self._writer else self._absent
                self._open_messages.explain({message.id: why})

    def acknowledged(self, id: str) -> Message | None:
        """Mark a message as delivered and return it, or return None if it was not sent here."""
        self._sent.pop(id, None)
        message = self._open_messages.get(id)
        if message is None or message.to != self._name or not message.attempts:
            return None
        self._open_messages.gather([replace(message, status="delivered", reason=None, hold=None)])
        return message

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._writer, self._timer, self._sent = None, None, {}

    def _hand_over(self, id: str, writer: Writer) -> None:
        if (before := self._open_messages.get(id)) is None:
            return
        try:
            acknowledges = writer(before)
        except RoomError as error:
            self._relay.fail([before], str(error))
            return
        status = "delivering" if acknowledges else "delivered"
        message = replace(before, status=status, reason=None, attempts=before.attempts + 1)
        self._relay.record_handover(self._name, [message])
        self._open_messages.gather([message])
        if acknowledges:
            self._sent[id] = time.monotonic()
            self._check_in(ACK_WAIT)

    def _check_in(self, seconds: float) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._repeat)

    def _repeat(self) -> None:
        now = time.monotonic()
        for id in [id for id, sent in self._sent.items() if now - sent >= ACK_WAIT]:
            del self._sent[id]
            message = self._open_messages.get(id)
            if message is None or message.status != "delivering":
                continue
            if message.attempts >= MOST_ATTEMPTS:
                why = f"{self._name} did not acknowledge it in {message.attempts} tries"
                self._relay.fail([message], why)
            else:
                self._open_messages.gather([self._relay.holds.apply(message, reviewed=True)])
        self.wake()
        self._timer = None
        if self._sent:
            self._check_in(min(self._sent.values()) + ACK_WAIT - now)
