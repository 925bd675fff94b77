"""Decides what follows a run that failed. No I/O.

A run that called a tool may have changed something, so it is never repeated. Any other gets a new
conversation if its old one is gone, or up to three tries if the trouble looks as if it will pass.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from control_room.agents.limits import is_out_of_usage
from control_room.base.text import clean

WAITS = (2.0, 5.0)
_TEMPORARY = re.compile(
    r"\b(?:429|50[0234]|529)\b|overloaded|rate.?limit|timed? ?out|econnre(?:set|fused)|etimedout"
    r"|eai_again|socket hang up|stream disconnected|connection (?:error|reset)|fetch failed",
    re.IGNORECASE,
)


class Next(NamedTuple):
    """Says what to do after a failed run."""

    step: Literal["give up", "wait", "start afresh"]
    reason: str
    wait: float = 0.0


def after_failure(reason: str, *, acted: bool, gone: bool, waits: int) -> Next:
    """Return what to do after a run that failed for this reason.

    `acted` says that it called a tool, and `gone` that it could not resume. `waits` is how often
    this turn has waited already.
    """
    temporary = _TEMPORARY.search(reason) and not is_out_of_usage(reason)
    if acted:
        note = "\nIt had already used a tool, so it was not run again." if temporary else ""
        return Next("give up", reason + note)
    if gone:
        return Next("start afresh", reason)
    if temporary and waits < len(WAITS):
        return Next("wait", reason, WAITS[waits])
    return Next("give up", f"{reason}\nIt was tried {waits + 1} times." if waits else reason)


def exit_reason(program: str, status: int, complaints: str) -> str:
    """Return the error for a run that gave no result of its own."""
    how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    return f"{program} {how} and gave no result. {clean(complaints).strip()[-500:]}".rstrip()
