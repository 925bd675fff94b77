"""Defines the summary of a team's work, and words it for every surface. No I/O."""

from __future__ import annotations

import time

from msgspec import Struct

from control_room.base.text import clean, count, excerpt
from control_room.model import Activity, State
from control_room.model.inbox import InboxItem
from control_room.model.spending import ESTIMATE, ContextUse, Spent, TaskCost

_MOST_ITEMS = 10


class Work(Struct, frozen=True, kw_only=True):
    """Holds what was committed in a checkout in some time, and what is uncommitted there."""

    commits: int = 0
    added: int = 0
    removed: int = 0
    """With `added`, the lines of those commits and of the uncommitted changes."""
    uncommitted: int = 0
    """How many files have uncommitted changes."""
    problem: str | None = None
    """Why git could not tell."""

    def describe(self) -> str:
        if self.problem:
            return f"changes unknown: {self.problem}"
        text = count(self.commits, "commit") if self.commits else "no commits"
        if self.uncommitted:
            text += f", {count(self.uncommitted, 'file')} uncommitted"
        if self.added or self.removed:
            text += f", +{self.added:,} -{self.removed:,}"
        return text


class AgentReport(Struct, frozen=True, kw_only=True):
    """Holds one agent's part of a summary. Its JSON is what `control-room summary` prints."""

    agent: str
    state: State
    task: str | None
    """The number and title of the task that it is doing, or else of its oldest open one."""
    last_words: str | None
    commits: int | None
    """None if it has no checkout of its own, or git could not tell."""
    check: str | None
    tokens: int | None
    dollars: float | None
    activity: Activity
    detail: str
    waits_for: tuple[str, ...]
    state_seconds: float | None
    """How long it has been in that state. None if it has been released."""
    task_id: str | None
    work: Work | None
    waited_seconds: float
    """How long it has waited for the operator in the time that the summary covers."""
    unpriced: int
    """How many of its tokens have no price, so that `dollars` is only a part."""
    context: ContextUse | None

    @property
    def doing(self) -> str:
        """Return its state in words, such as `waiting for Gem`."""
        match self.activity:
            case "asking":
                return "asks you"
            case "waiting":
                return f"waiting for {', '.join(self.waits_for)}"
            case "blocked":
                return "needs you"
            case "exited" if self.detail:
                return f"exited ({self.detail})"
        return self.activity

    @property
    def standing(self) -> str:
        """Return its state and for how long, as in `working, 4m`."""
        if self.state_seconds is None:
            return self.doing
        return f"{self.doing}, {length_of(self.state_seconds)}"

    @property
    def cost(self) -> str:
        return cost_of(Spent(tokens=self.tokens, dollars=self.dollars, unpriced=self.unpriced))

    def facts(self) -> list[str]:
        """Return a phrase for each of its figures that is known."""
        facts = [self.work.describe()] if self.work else []
        if self.check:
            facts.append(f"check {self.check}")
        if self.waited_seconds >= 1:
            facts.append(f"waited {length_of(self.waited_seconds)} for you")
        if self.context:
            facts.append(f"context {self.context.shown()}")
        return facts


class Summary(Struct, frozen=True, kw_only=True):
    """Holds what needs the operator, and what the team has done since some moment."""

    since: float
    until: float
    needs_you: list[InboxItem]
    """The first items of the inbox."""
    inbox_size: int
    agents: list[AgentReport]
    tasks: list[TaskCost]
    """The latest tasks that were finished in this time, and then the most pressing open ones."""
    open_tasks: int
    shared_work: Work | None
    """What was done in a project folder that several agents share."""
    spent: Spent
    today: Spent

    @property
    def period(self) -> str:
        """Return the time that is covered, as in `since 14:05, 2h 10m ago`."""
        same_day = time.localtime(self.since)[:3] == time.localtime(self.until)[:3]
        start = time.strftime("%H:%M" if same_day else "%b %d %H:%M", time.localtime(self.since))
        return f"since {start}, {length_of(self.until - self.since)} ago"

    @property
    def inbox_heading(self) -> str:
        return f"Needs you: {self.inbox_size:,}" if self.inbox_size else "Nothing needs you."

    @property
    def tasks_heading(self) -> str:
        return f"Tasks: {self.open_tasks:,} open"

    @property
    def spending(self) -> str:
        """Return a sentence on the room's cost, which is empty if nothing was counted."""
        if not self.today.tokens and not self.spent.tokens:
            return ""
        recent, today = cost_of(self.spent) or "nothing", cost_of(self.today) or "nothing"
        return f"Spent {recent} in this time, and {today} today. {ESTIMATE}"

    def as_text(self) -> str:
        """Return the whole summary as plain text."""
        lines = [f"Summary {self.period}", "", self.inbox_heading]
        for item in self.needs_you[:_MOST_ITEMS]:
            heading = excerpt(item.heading, 100)
            lines.append(f"{item.symbol} {heading}: {gist(item, 160)} [{item.id}]")
        if self.inbox_size > _MOST_ITEMS:
            lines.append(f"and {self.inbox_size - _MOST_ITEMS:,} more in the inbox")
        for report in self.agents:
            head = f"{report.agent}: {excerpt(report.standing, 100)}"
            lines += ["", _joined(head, excerpt(report.task or "", 80), report.cost)]
            if report.last_words:
                lines.append(f"  “{excerpt(report.last_words, 240)}”")
            if report.facts():
                lines.append(f"  {_joined(*report.facts())}")
        if self.shared_work:
            lines += ["", f"Shared folder: {self.shared_work.describe()}"]
        if self.tasks:
            lines += ["", self.tasks_heading]
        for task in self.tasks:
            label = f"#{task.id} {excerpt(task.title, 80)}"
            lines.append(_joined(label, task.status, task.owner, cost_of(task.spent)))
        return "\n".join([*lines, "", self.spending]).rstrip()


def gist(item: InboxItem, most: int) -> str:
    """Return an item's text on one line. Of a long question it keeps the end, which asks."""
    text = " ".join(clean((item.kind == "review" and item.gist) or item.text).split())
    if item.kind == "request":
        text = text.removeprefix(f"{item.agent} ")  # The heading has named it.
    if not item.asks or len(text) <= most:
        return excerpt(text, most)
    end = text[-(most - 1) :]
    return f"…{end.partition(' ')[2] or end}"


def cost_of(spent: Spent) -> str:
    """Return a cost in a word or two, or nothing if no tokens were counted."""
    return spent.brief() if spent.tokens or spent.dollars else ""


def length_of(seconds: float) -> str:
    """Return a length of time in at most two units, as in `40s`, `12m` or `2h 10m`."""
    minutes, rest = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m" if minutes else f"{rest}s"


def _joined(*parts: str | None) -> str:
    return " · ".join(part for part in parts if part)
