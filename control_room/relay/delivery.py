"""Decides what happens next to one recipient's waiting messages. No I/O, and no clock of its own.

A message is `queued` until its recipient has no obstacle, then `delivering` until the receipt
comes. The wait for a receipt counts only while the recipient sits idle at an empty prompt: while
it works, shows a dialog or still has our text in its input, the message may yet be taken. So no
amount of time ever sends a message past an obstacle.

A backlog goes as one prompt, so that it costs one turn.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct, field

from control_room.model import Message
from control_room.relay.envelope import LONGEST_BODY, MOST_ATTEMPTS, is_long

RECEIPT_WAIT = 5.0
MOST_AT_ONCE = 50
_HEADER_SIZE = 200


class Situation(Struct, frozen=True):
    recipient: str
    obstacle: str | None
    clear_for: float = 0.0
    """Seconds since the last hand-over or obstacle, whichever came later."""
    capacity: int = LONGEST_BODY
    """How many bytes a prompt of several messages may have."""


class Plan(Struct, frozen=True):
    hand_over: Sequence[Message] = ()
    give_up: Sequence[Message] = ()
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each of the other messages waits, by id."""
    again: float | None = None


def plan(waiting: Sequence[Message], now: Situation) -> Plan:
    """Return the next step for a recipient's waiting messages, given in order of arrival."""
    unacknowledged = [m for m in waiting if m.status == "delivering"]
    queued = sorted((m for m in waiting if m.status == "queued"), key=lambda m: m.priority)

    def explain(why: str) -> dict[str, str]:
        quiet = f"does not name {now.recipient}, who reads it with the next message"
        return {m.id: quiet if m.quiet else why for m in queued}

    if now.obstacle:
        why = f"{now.recipient} {now.obstacle}"
        return Plan(reasons={m.id: f"no receipt yet: {why}" for m in unacknowledged} | explain(why))
    reasons = explain(f"behind an earlier message to {now.recipient}")
    if unacknowledged:
        if now.clear_for < RECEIPT_WAIT:
            return Plan(reasons=reasons, again=RECEIPT_WAIT - now.clear_for)
        if spent := [m for m in unacknowledged if m.attempts >= MOST_ATTEMPTS]:
            return Plan(give_up=spent, reasons=reasons)
        return Plan(hand_over=unacknowledged, reasons=reasons)
    batch = _batch(queued, now.capacity)
    for message in batch:
        del reasons[message.id]
    return Plan(hand_over=batch, reasons=reasons)


def _batch(queued: Sequence[Message], capacity: int) -> list[Message]:
    waker = next((m for m in queued if not m.quiet), None)
    if waker is None:
        return []
    if waker.alone:
        return [waker]
    batch: list[Message] = []
    for message in queued[:MOST_AT_ONCE]:
        capacity -= _HEADER_SIZE + (500 if is_long(message) else len(message.body.encode()))
        if batch and (capacity < 0 or (message.alone and not message.quiet)):
            break
        batch.append(message)
    return batch
