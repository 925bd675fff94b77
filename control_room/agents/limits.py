"""Holds an agent's mail while its provider refuses it.

A usage limit holds it until the time that the CLI named, or the person acts. A rate limit passes
by itself, so it only makes a short pause.
"""

from __future__ import annotations

import re
import time
from dataclasses import replace
from datetime import datetime, timedelta

from control_room.agents.profile import LaunchSetup
from control_room.agents.status import AgentStatus
from control_room.base.patterns import lazy_pattern

LIMITED = AgentStatus("blocked", "usage limit", "has hit its usage limit")
UNSTATED = timedelta(minutes=15)
"""How long mail waits when the CLI names no time. The next message then finds out."""
FIRST_PAUSE, LONGEST_PAUSE = 5.0, 120.0
"""The seconds that mail waits after a rate limit. The pause doubles while the refusals go on."""

_OUT_OF_USAGE = lazy_pattern(
    r"(?i)(?<!not your )usage.limit|(?:hit|reached) your [\w -]{0,30}limit|(?:hour|weekly) limit"
    r"|credit balance|out of (?:credit|(?:extra )?usage)|credits are depleted|spend(?:ing)? cap"
    r"|quota exceeded|insufficient.quota|exhausted your|exceeded your current quota"
)
_RATE_LIMIT = lazy_pattern(r"(?i)\b429\b|rate.?limit|too many requests|limiting requests")

_LEAD = r"(?i)(?:resets?|try again|retry)\s+"
_SPAN = lazy_pattern(_LEAD + r"(?:in|after)\s+((?:\d{1,4}(?:\.\d+)?\s*[dhms][a-z]*[\s,]*)+)")
_CLOCK = lazy_pattern(
    _LEAD + r"(?:at\s+|on\s+)?"
    r"(?:(?P<month>[a-z]{3})[a-z]*\s+(?P<day>\d\d?)[a-z]*,?\s+(?:\d{4},?\s+)?(?:at\s+)?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s*(?P<half>[ap])m(?:\s+\((?P<zone>[\w/+-]+)\))?"
)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


class Limit:
    """Tracks one agent's usage limit and rate limit."""

    def __init__(self, setup: LaunchSetup) -> None:
        self._setup = setup
        self._ends = 0.0
        self._pause = self._pause_ends = 0.0

    def refused(self, error: str) -> None:
        """Hold mail for as long as suits the error with which a provider refused a turn."""
        if not is_rate_limit(error):
            self.hit(error)
            return
        now = time.monotonic()
        goes_on = now < self._pause_ends + LONGEST_PAUSE
        self._pause = (
            min(max(self._pause * 2, FIRST_PAUSE), LONGEST_PAUSE) if goes_on else FIRST_PAUSE
        )
        self._pause_ends = now + max(self._pause, stated_wait(error) or 0)

    def hit(self, notice: str) -> None:
        """Hold mail until the time that a usage limit's notice names, and warn the operator."""
        ends = limit_ends(notice, datetime.now().astimezone()).astimezone()
        self._ends = ends.timestamp()
        self._setup.host.warn(
            "limit",
            f"{self._setup.name} has hit its usage limit. Its mail waits until "
            f"{ends:%a %H:%M}, or until you type in its pane.",
        )

    def lift(self) -> None:
        """Stop holding mail for a usage limit."""
        if self._ends:
            self._ends = 0.0
            self._setup.host.warn("limit", None)

    def skip_pause(self) -> None:
        """End a pause at once, since the person wants to try."""
        self._pause_ends = min(self._pause_ends, time.monotonic())

    def lift_if_due(self) -> None:
        if self._ends <= time.time():
            self.lift()

    def apply_to(self, status: AgentStatus) -> AgentStatus:
        """Return the status, with an obstacle if a limit holds the idle agent's mail."""
        if status.state != "idle":
            return status
        left, pause = self._ends - time.time(), self._pause_ends - time.monotonic()
        if left > 0:
            # The loop's clock stops while the machine sleeps, so no wait is long.
            return replace(LIMITED, recheck_after=min(left, 60))
        if pause > 0:
            return AgentStatus("idle", "rate limit", "is waiting out a rate limit", pause)
        return status


def is_out_of_usage(error: str) -> bool:
    """Return whether an error says that a plan, a quota or credit is used up."""
    return _OUT_OF_USAGE.search(error) is not None


def is_rate_limit(error: str) -> bool:
    """Return whether an error is a 429 that says nothing of a plan, a quota or credit."""
    return _RATE_LIMIT.search(error) is not None and not is_out_of_usage(error)


def is_refusal(error: str) -> bool:
    """Return whether an error is a usage limit or a rate limit."""
    return is_out_of_usage(error) or is_rate_limit(error)


def stated_wait(notice: str) -> float | None:
    """Return the seconds in words such as "try again in 2m", or None if there are none."""
    span = _SPAN.search(notice)
    if span is None:
        return None
    parts = re.findall(r"([\d.]+)\s*(ms|[dhms])", span[1].lower())
    return sum(float(n) * _SECONDS.get(unit, 0) for n, unit in parts)


def limit_ends(notice: str, now: datetime) -> datetime:
    """Return when the limit in a notice ends.

    `now` is in the local time zone, which is the CLI's unless the notice names another.
    """
    wait = stated_wait(notice)
    if wait is not None:
        return now + timedelta(seconds=wait)
    if clock := _CLOCK.search(notice):
        try:
            return _next(clock, now)
        except (ValueError, KeyError, OSError):
            pass  # No such date or zone.
    return now + UNSTATED


def _next(clock: re.Match[str], now: datetime) -> datetime:
    if clock["zone"]:
        from zoneinfo import ZoneInfo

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
