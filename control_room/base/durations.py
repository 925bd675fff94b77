"""Reads and writes lengths of time, as agent-relay's AWAIT spells them."""

from __future__ import annotations

import re

LONGEST = 7 * 86400.0
_DURATION = re.compile(
    r"(\d{1,15}(?:\.\d+)?)\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)?", re.ASCII
)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def seconds(text: str) -> float:
    """Return a duration in seconds, or raise ValueError. A bare number counts milliseconds."""
    found = _DURATION.fullmatch(text.strip().lower())
    if found is None:
        raise ValueError(f"{text!r} is no length of time. Write it like 30s, 5m or 1h.")
    unit = found[2] or "ms"
    return min(float(found[1]) * _UNITS.get(unit, _UNITS[unit[0]]), LONGEST)


def spoken(length: float) -> str:
    for unit in ("h", "m"):
        if length >= _UNITS[unit] and round(length) % _UNITS[unit] == 0:
            return f"{round(length / _UNITS[unit])}{unit}"
    return f"{round(length, 3):g}s"
