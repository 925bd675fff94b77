"""Decides what happens next to one recipient's waiting messages. No I/O, and no clock of its own.

A message is `queued` until its recipient has no obstacle, then `delivering` until the receipt
comes. The wait for a receipt counts only while the recipient sits idle at an empty prompt: while
it works, shows a dialog or still has our text in its input, the message may yet be taken. So no
amount of time ever sends a message past an obstacle.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from control_room.model import Message
from control_room.relay.envelope import MOST_ATTEMPTS

RECEIPT_WAIT = 5.0


@dataclass(frozen=True)
class Situation:
    recipient: str
    obstacle: str | None
    clear_for: float = 0.0
    """Seconds since the last hand-over or obstacle, whichever came later."""


@dataclass(frozen=True)
class Plan:
    hand_over: Sequence[Message] = ()
    give_up: Sequence[Message] = ()
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each of the other messages waits, by id."""
    again: float | None = None


def plan(waiting: Sequence[Message], now: Situation) -> Plan:
    """`waiting` is in order of arrival."""
    flying = [m for m in waiting if m.status == "delivering"]
    queued = [m for m in waiting if m.status == "queued"]
    behind = f"behind an earlier message to {now.recipient}"
    if now.obstacle:
        why = f"{now.recipient} {now.obstacle}"
        reasons = {m.id: f"no receipt yet: {why}" for m in flying}
        return Plan(reasons=reasons | {m.id: why for m in queued})
    if flying:
        reasons = {m.id: behind for m in queued}
        if now.clear_for < RECEIPT_WAIT:
            return Plan(reasons=reasons, again=RECEIPT_WAIT - now.clear_for)
        if spent := [m for m in flying if m.attempts >= MOST_ATTEMPTS]:
            return Plan(give_up=spent, reasons=reasons)
        return Plan(hand_over=flying, reasons=reasons)
    return Plan(hand_over=queued[:1], reasons={m.id: behind for m in queued[1:]})
