"""Keeps out JSON that is too deep to store and show, or that would fill the memory once read."""

from __future__ import annotations

import re
from itertools import accumulate

MAX_DEPTH = 100
MAX_VALUES = 1_000_000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_STEPS = dict(zip(b"[{]},", (1, 1, -1, -1, 0), strict=True))


def check_json(data: bytes) -> None:
    """Raise ValueError if JSON is too deep or too large. It only counts brackets and commas."""
    if _openings(data) <= MAX_DEPTH and len(data) <= MAX_VALUES:
        return
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    marks = re.sub(rb'"[^"]*"?', b"", marks, count=2 * MAX_VALUES)
    if b'"' in marks or _openings(marks) + marks.count(b",") > MAX_VALUES:
        raise ValueError(f"it holds over {MAX_VALUES:,} values")
    # Past this many, a bracket closes nothing, which no parser reads beyond.
    steps = map(_STEPS.__getitem__, marks[: 2 * MAX_VALUES])
    if max(accumulate(steps), default=0) > MAX_DEPTH:
        raise ValueError(f"it nests over {MAX_DEPTH} levels deep")


def _openings(data: bytes) -> int:
    return data.count(b"[") + data.count(b"{")
