"""A usage limit: it holds an agent's mail until the time that the CLI named, or the person acts."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from control_room.agents.profile import Reading, Seat

LIMITED = Reading("blocked", "usage limit", "has hit its usage limit")
UNSTATED = timedelta(minutes=15)
"""How long mail waits when the CLI names no time. The next message then finds out."""

_LEAD = r"(?i)(?:resets?|try again|retry)\s+"
_SPAN = re.compile(_LEAD + r"(?:in|after)\s+((?:\d{1,4}(?:\.\d+)?\s*[dhms][a-z]*[\s,]*)+)")
_CLOCK = re.compile(
    _LEAD + r"(?:at\s+|on\s+)?"
    r"(?:(?P<month>[a-z]{3})[a-z]*\s+(?P<day>\d\d?)[a-z]*,?\s+(?:\d{4},?\s+)?(?:at\s+)?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s*(?P<half>[ap])m(?:\s+\((?P<zone>[\w/+-]+)\))?"
)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


class Limit:
    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._ends = 0.0

    def hit(self, notice: str) -> None:
        ends = limit_ends(notice, datetime.now().astimezone()).astimezone()
        self._ends = ends.timestamp()
        self._seat.host.warn(
            "limit",
            f"{self._seat.name} has hit its usage limit. Its mail waits until "
            f"{ends:%a %H:%M}, or until you type in its pane.",
        )

    def lift(self) -> None:
        if self._ends:
            self._ends = 0.0
            self._seat.host.warn("limit", None)

    def lift_if_due(self) -> None:
        if self._ends <= time.time():
            self.lift()

    def over(self, reading: Reading) -> Reading:
        """The reading to give, for a CLI that shows this one."""
        left = self._ends - time.time()
        # The loop's clock stops while the machine sleeps, so no wait is long.
        held = left > 0 and reading.state == "idle"
        return replace(LIMITED, again=min(left, 60)) if held else reading


def limit_ends(notice: str, now: datetime) -> datetime:
    """`now` is in the local time zone, which is the CLI's unless it names another."""
    if span := _SPAN.search(notice):
        parts = re.findall(r"([\d.]+)\s*(ms|[dhms])", span[1].lower())
        return now + timedelta(seconds=sum(float(n) * _SECONDS.get(unit, 0) for n, unit in parts))
    if clock := _CLOCK.search(notice):
        try:
            return _next(clock, now)
        except (ValueError, KeyError, OSError):
            pass  # No such date or zone.
    return now + UNSTATED


def _next(clock: re.Match[str], now: datetime) -> datetime:
    if clock["zone"]:
        now = now.astimezone(ZoneInfo(clock["zone"]))
    hour = int(clock["hour"]) % 12 + (12 if clock["half"].lower() == "p" else 0)
    # The CLIs drop the seconds, so the limit may last until the end of that minute.
    end = now.replace(hour=hour, minute=int(clock["minute"] or 0), second=59, microsecond=0)
    if not clock["month"]:
        return end if end > now else end + timedelta(days=1)
    end = end.replace(
        month=_MONTHS.split().index(clock["month"].lower()) + 1, day=int(clock["day"])
    )
    return end if end > now - timedelta(days=1) else end.replace(year=end.year + 1)
