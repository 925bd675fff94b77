"""Keeps a task open until its work passes the check, and calls the operator if it will not."""

from __future__ import annotations

import time
from collections import Counter

from control_room.agents.roster import Roster
from control_room.model.branches import CheckResult
from control_room.model.events import Event, Events, TaskChanged
from control_room.model.inbox import InboxItem, ItemAction
from control_room.model.tasks import Task
from control_room.room.inbox.inbox import Inbox
from control_room.room.worktrees.checks import Checks

_TRIES = 3


class DoneChecks:
    def __init__(self, checks: Checks, roster: Roster, inbox: Inbox, events: Events) -> None:
        self._checks = checks
        self._roster = roster
        self._inbox = inbox
        self._failures: Counter[tuple[str, str]] = Counter()
        """How often each owner has failed with each task."""
        events.subscribe(self._follow)

    async def refusal(self, task: Task) -> str | None:
        """Return why a task is not done, or None. An owner with no pane is not checked."""
        agent = self._roster.find(task.owner or "")
        if agent is None or self._checks.command is None:
            return None
        settings = agent.settings
        if settings.headless and not (settings.cwd or settings.worktree):
            return None  # Its folder holds none of the project.
        if await self._checks.has_passed(agent.name):
            return None
        result = await self._checks.verify(agent.name)
        if result.status == "passed":
            return None
        key = (agent.name, task.id)
        self._failures[key] += 1
        advice = "Fix that, and call the task done again."
        if result.status == "stale":
            advice = "Tracked files changed while it ran. Call the task done again."
        if self._failures[key] >= _TRIES:
            self._inbox.add(_item(task, result, self._failures[key]))
            advice = "The operator has been called. Stop, and wait for an answer."
        return f"{_report(result)}\n\n{advice}"

    def waits_for_operator(self, task: Task | None) -> bool:
        return task is not None and self._inbox.get(_item_id(task)) is not None

    def _follow(self, event: Event) -> None:
        if isinstance(event, TaskChanged) and not event.task.is_open:
            self._failures.pop((event.task.owner or "", event.task.id), None)
            self._inbox.remove(_item_id(event.task))


def _item_id(task: Task) -> str:
    return f"check-{task.id}"


def _report(result: CheckResult) -> str:
    return f"{result.describe()}\n\n{result.output}".rstrip()


def _item(task: Task, result: CheckResult, failures: int) -> InboxItem:
    accept = {"id": task.id, "result": task.result or "", "no_check": True}
    return InboxItem(
        id=_item_id(task),
        kind="failure",
        agent=result.agent,
        title=f"has failed the check for {task.label} {failures} times",
        text=_report(result),
        created=time.time(),
        reply_to=result.agent,
        task=task.id,
        actions=(ItemAction("accept", "finishtask", accept),),
    )
