"""Twelve writes in a row, and the thread that each must leave, wherever threads are kept.

A step without a record clears the session. `note` tells the threads apart: steps that share it
must land in the same one.
"""

from __future__ import annotations

from typing import NamedTuple

from control_room.model.turns import Thread, ThreadRecord, Usage

CHANNEL, NAME = "notes", "Triage"
A, B, C = (f"{letter * 8}-0000-4000-8000-000000000000" for letter in "abc")
_FIRST = Usage(input_tokens=10, output_tokens=5, total_cost_usd=0.1)
_SECOND = Usage(input_tokens=20, output_tokens=7, total_cost_usd=0.2)
_BOTH = Usage(input_tokens=30, output_tokens=12, total_cost_usd=0.3)
_UNKNOWN = Usage()
_MULTI = {"mode": "multi-threaded"}


class Step(NamedTuple):
    record: ThreadRecord | None
    note: str
    expected: Thread


def started(n):
    return f"2026-01-01T00:{n:02}:00+00:00"


def ended(n):
    return f"2026-01-01T00:{n:02}:30+00:00"


def _write(n, status, **fields):
    return ThreadRecord(
        channel=CHANNEL,
        name=NAME,
        status=status,
        phase="start" if status == "working" else "end",
        input=f"input {n}",
        output="" if status == "working" else f"output {n}",
        started_at=started(n),
        ended_at=ended(n),
        **fields,
    )


def _step(record, first, count, last, session, usage):
    thread = Thread(
        channel=CHANNEL,
        name=NAME,
        mode=record.mode if record else "single-threaded",
        status=record.status if record else "error",
        started_at=started(first),
        turn_count=count,
        last_turn_at=last and ended(last),
        session=session,
        usage=usage,
    )
    return Step(record, {1: "single", 9: "X", 12: "new"}[first], thread)


_X = {"thread_id": "X", "session": C, "usage": _FIRST, **_MULTI}
STEPS = (
    _step(_write(1, "working"), 1, 0, None, None, _UNKNOWN),
    _step(_write(2, "ok", session=A, usage=_FIRST), 1, 1, 2, A, _FIRST),
    _step(_write(3, "working"), 1, 1, 2, A, _FIRST),
    _step(_write(4, "ok", session=A, usage=_SECOND, thread_id="Z"), 1, 2, 4, A, _BOTH),
    _step(_write(5, "error", session=A, usage=_SECOND, same_turn=True), 1, 2, 5, A, _BOTH),
    _step(_write(6, "error"), 1, 3, 6, A, _BOTH),
    _step(None, 1, 3, 6, None, _BOTH),
    _step(_write(8, "ok", session=B), 1, 4, 8, B, _BOTH),
    _step(_write(9, "working", thread_id="X", **_MULTI), 9, 0, None, None, _UNKNOWN),
    _step(_write(10, "ok", **_X), 9, 1, 10, C, _FIRST),
    _step(_write(11, "error", same_turn=True, **_X), 9, 1, 11, C, _FIRST),
    _step(_write(12, "ok", **_MULTI), 12, 1, 12, None, _UNKNOWN),
)
