"""Handles the actions that return the summary."""

from __future__ import annotations

import asyncio
import re
import time
from dataclasses import dataclass

from msgspec.structs import replace

from control_room.actions.subjects.links import ReportAgents
from control_room.actions.subjects.summary import Summarize, ViewSummary
from control_room.base.errors import UsageError
from control_room.base.text import excerpt
from control_room.model.summary import AgentReport, Summary
from control_room.room.history.absence import Absence
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.summary.linked import LinkedReports
from control_room.room.summary.reporter import Reporter

_PART = r"([0-9]{1,9}(?:\.[0-9]+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)"
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PAGE_GIT_AGE = 5.0


def start_of(period: str, now: float) -> float:
    """Return the moment at which a period such as `90m`, `1h 30m` or `today` began."""
    text = period.strip().lower()
    if text == "today":
        return time.mktime((*time.localtime(now)[:3], 0, 0, 0, 0, 0, -1))
    if not re.fullmatch(rf"(?:{_PART} ?)+", text):
        raise UsageError(
            f"{excerpt(period)!r} is no length of time. Write it like 30m, 1h, 2d or today."
        )
    parts = re.findall(_PART, text)
    return max(0.0, now - sum(float(number) * _UNITS[unit[0]] for number, unit in parts))


@dataclass
class SummaryHandlers:
    reporter: Reporter
    absence: Absence
    linked: LinkedReports

    @handles(Summarize)
    async def summarize(self, action: Summarize, actor: Actor) -> Summary:
        since = self.absence.since if action.since is None else start_of(action.since, time.time())
        await self.reporter.costs.wait_for_prices()
        return await self._with_linked_rooms(since, 0, actor)

    @handles(ViewSummary)
    async def view(self, action: ViewSummary, actor: Actor) -> Summary:
        since = self.absence.since if action.since is None else action.since
        git_age = _PAGE_GIT_AGE if action.asks_git else None
        return await self._with_linked_rooms(since, git_age, actor)

    @handles(ReportAgents)
    async def report_agents(self, action: ReportAgents, actor: Actor) -> list[AgentReport]:
        return (await self.reporter.summary(time.time() - action.seconds, action.git_age)).agents

    async def _with_linked_rooms(
        self, since: float, git_age: float | None, actor: Actor
    ) -> Summary:
        own, linked = await asyncio.gather(
            self.reporter.summary(since, git_age, actor.oversees),
            self.linked.reports(since, git_age),
        )
        seen = [one for one in linked if actor.oversees is None or actor.oversees(one.agent)]
        return replace(own, agents=[*own.agents, *seen])
