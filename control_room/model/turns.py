"""Defines an agent's record of turns, as the store and the vault both keep it. No I/O.

A turn is written twice, at its start and at its end, and is counted once, on the end. An end with
`same_turn` corrects one that was counted already, so it adds nothing.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Mode = Literal["single-threaded", "multi-threaded"]
ThreadStatus = Literal["working", "ok", "error"]


def in_dollars(cost: float) -> str:
    """Return a cost to the cent. One that would round to nothing is shown as under a cent."""
    return "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


class Usage(Struct, frozen=True, kw_only=True):
    """Holds what some turns used. None means unknown, not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    total_cost_usd: float | None = None

    def __add__(self, other: Usage) -> Usage:
        def total(name: str) -> float | None:
            known = [n for n in (getattr(self, name), getattr(other, name)) if n is not None]
            return round(sum(known), 9) if known else None

        return Usage(**{name: total(name) for name in self.__struct_fields__})  # type: ignore[arg-type]

    def describe(self) -> str:
        """Return the known figures as text, which is empty if none is known."""
        counts = (self.input_tokens, "in"), (self.output_tokens, "out")
        parts = [f"{number:,} {way}" for number, way in counts if number is not None]
        if (cost := self.total_cost_usd) is not None:
            parts.append(in_dollars(cost))
        return " · ".join(parts)


Measure = Callable[[], Awaitable[Usage | None]]
"""Finds out what a turn used, once it has ended."""


class ThreadRecord(Struct, frozen=True, kw_only=True):
    """Holds one write to a thread, at a turn's start or end. Times are ISO 8601."""

    channel: str
    name: str | None = None
    """The agent's. By default, the channel's."""
    definition: str | None = None
    mode: Mode = "single-threaded"
    status: ThreadStatus
    input: str
    output: str = ""
    started_at: str
    ended_at: str = ""
    phase: Literal["start", "end"] = "end"
    usage: Usage | None = None
    """Of this turn alone."""
    session: str | None = None
    thread_id: str | None = None
    """Names the turn. Only a multi-threaded agent's thread goes by it."""
    same_turn: bool = False


class Thread(Struct, frozen=True, kw_only=True):
    """Holds the sum of a thread's writes so far."""

    channel: str
    name: str
    mode: Mode
    status: ThreadStatus
    started_at: str
    turn_count: int = 0
    last_turn_at: str | None = None
    session: str | None = None
    usage: Usage = Usage()


def safe(name: str) -> str:
    """Return a name with each character that is unsafe in a path replaced by `-`."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)


def fold(before: Thread | None, record: ThreadRecord) -> Thread:
    """Return a thread as it is after one more write."""
    thread = before or Thread(
        channel=record.channel,
        name=record.name or record.channel,
        mode=record.mode,
        status=record.status,
        started_at=record.started_at,
    )
    thread = replace(thread, status=record.status, session=record.session or thread.session)
    if record.phase == "start":
        return thread
    thread = replace(thread, last_turn_at=record.ended_at)
    if record.mode == "multi-threaded":
        return replace(thread, turn_count=1, usage=record.usage or thread.usage)
    if record.same_turn:
        return thread
    usage = thread.usage + (record.usage or Usage())
    return replace(thread, turn_count=thread.turn_count + 1, usage=usage)
