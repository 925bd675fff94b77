"""Carries out the delivery plan for one recipient."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from msgspec.structs import replace

from control_room.base.background import Tasks, Wakeup, Warn
from control_room.base.errors import RoomError, explain
from control_room.model import Message
from control_room.relay.delivery import Plan, Situation, plan
from control_room.relay.holds import Holds
from control_room.relay.open_messages import OpenMessages


class RelayAccess(Protocol):
    """Lists what `DeliveryLoop` and `Feed` use of the relay."""

    open_messages: OpenMessages
    holds: Holds
    drain_outbox: Callable[[str], Awaitable[None]]

    def fail(self, messages: Sequence[Message], reason: str) -> None: ...

    async def finish_replies_before(self, name: str, batch: Sequence[Message]) -> None: ...

    def record_handover(self, name: str, batch: Sequence[Message]) -> None: ...


class Recipient(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def capacity(self) -> int:
        """Return how many bytes a prompt of several messages may have."""

    async def prepare(self, batch: Sequence[Message]) -> None:
        """Do the slow work, before the last check for an obstacle. OSError fails the batch."""

    def obstacle(self) -> str | None:
        """Return why it cannot take a message now, as the words that follow its name, or None."""

    async def hand_over(self, batch: Sequence[Message]) -> None:
        """Pass the messages on. The receipt comes separately."""


class DeliveryLoop:
    def __init__(self, recipient: Recipient, relay: RelayAccess, tasks: Tasks, warn: Warn) -> None:
        self._recipient = recipient
        self._relay = relay
        self._open_messages = relay.open_messages
        self._wakeup = Wakeup()
        self._clear_since: float | None = None
        self._task = tasks.supervise(f"Delivery to {recipient.name}", self._run, warn)

    def close(self) -> None:
        self._task.cancel()

    def wake(self) -> None:
        """Plan again, since the queue or the recipient has changed."""
        self._plan()
        self._wakeup.wake()

    async def _run(self) -> None:
        name, holds = self._recipient.name, self._relay.holds
        while True:
            step = self._plan()
            if step.give_up:
                tries = step.give_up[0].attempts
                self._relay.fail(step.give_up, f"{name} did not take it in {tries} tries")
            elif paused := [m for m in step.hand_over if m.status != "queued" and holds.pause(m)]:
                self._open_messages.save([holds.apply(m, reviewed=True) for m in paused])
            elif step.hand_over:
                await self._hand_over(step.hand_over)
            else:
                await self._wakeup.wait(step.again)

    def _plan(self) -> Plan:
        name = self._recipient.name
        if not self._open_messages.waiting(name):
            return Plan()
        obstacle, now = self._recipient.obstacle(), time.monotonic()
        self._clear_since = None if obstacle else self._clear_since or now
        clear_for = now - (self._clear_since or now)
        situation = Situation(name, obstacle, clear_for, self._recipient.capacity)
        step = plan(self._open_messages.waiting(name), situation)
        self._open_messages.explain(step.reasons)
        return step

    async def _hand_over(self, before: Sequence[Message]) -> None:
        if any(m.deadline and not m.attempts for m in before):
            # Once it is marked, an earlier file that is read late would pass for the answer.
            await self._relay.drain_outbox(self._recipient.name)
            if self._plan().hand_over != before:
                return
        # The attempt is stored first, so that a repeat after a crash is marked as one.
        marked = [
            replace(m, status="delivering", reason=None, attempts=m.attempts + 1) for m in before
        ]
        try:
            await self._open_messages.save(marked)
            await self._relay.finish_replies_before(self._recipient.name, marked)
            await self._recipient.prepare(marked)
        except OSError as error:
            self._relay.fail(self._still_delivering(marked), explain(error, "the project's folder"))
            return
        except RoomError:
            why = "the database cannot be written"
            self._open_messages.save(
                [replace(m, reason=why) for m in self._still_delivering(before)]
            )
            await self._open_messages.until_stored()
            return
        if self._recipient.obstacle():
            holds = self._relay.holds
            self._open_messages.save(
                [
                    holds.apply(m, reviewed=True) if holds.pause(m) else m
                    for m in self._still_delivering(before)
                ]
            )
        elif batch := self._still_delivering(marked):
            self._relay.record_handover(self._recipient.name, batch)
            await self._recipient.hand_over(batch)
            self._clear_since = None

    def _still_delivering(self, messages: Sequence[Message]) -> list[Message]:
        current = ((m, self._open_messages.get(m.id)) for m in messages)
        return [m for m, now in current if now and now.status == "delivering"]
