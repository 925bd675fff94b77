"""Makes the summary from the room's records. It calls no model."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.model import EVERYONE, SYSTEM, AgentSummary
from control_room.model.spending import Account, Spent, total
from control_room.model.summary import AgentReport, Summary
from control_room.model.tasks import Task
from control_room.room.board.graph import TaskGraph
from control_room.room.budgets.costs import Costs
from control_room.room.inbox.inbox import Inbox
from control_room.room.summary.checkouts import Checkouts, WorkByOwner
from control_room.room.summary.waiting import WaitLog
from control_room.store.store import Store
from control_room.store.summary import last_words

_MOST_ITEMS = 20
_MOST_TASKS = 8


class _Records(NamedTuple):
    """Holds what was looked up for one summary, each by agent."""

    work: WorkByOwner
    spent: dict[str, Spent]
    words: dict[str, str]
    waited: dict[str, float]
    accounts: dict[str | None, Account]


@dataclass
class Reporter:
    """Puts together the inbox, the board, the agents' states, git and the accounts."""

    roster: Roster
    inbox: Inbox
    graph: TaskGraph
    costs: Costs
    waits: WaitLog
    checkouts: Checkouts
    store: Store
    describe: Callable[[Agent], AgentSummary]
    check_status: Callable[[str], str | None]

    async def summary(
        self, since: float, git_age: float | None, oversees: Callable[[str], bool] | None = None
    ) -> Summary:
        """Return the summary of the time since a moment.

        git's figures are at most `git_age` seconds old, and with None git is not asked.
        `oversees` says which agents the reader may hear of.
        """
        sees = oversees or (lambda name: True)
        records = await self._look_up(since, git_age)
        names = [agent.name for agent in self._team()]
        names += [name for name in records.spent if name not in names]
        names = [name for name in names if sees(name)]
        tasks = [task.id for task in self._tasks(since) if sees(task.owner or EVERYONE)]
        task_costs = await self.costs.of_tasks(tasks)
        items = self.inbox.items()
        if oversees:
            items = [i for i in items if sees(EVERYONE if i.agent == SYSTEM else i.agent)]
        payers = [None] if sees(EVERYONE) else names
        return Summary(
            since=since,
            until=time.time(),
            needs_you=items[:_MOST_ITEMS],
            inbox_size=len(items),
            agents=[self._report(name, records) for name in names],
            tasks=task_costs,
            open_tasks=self.graph.count_open(),
            shared_work=records.work.get(None) if sees(EVERYONE) else None,
            spent=total(records.spent.get(name, Spent()) for name in names),
            today=total(records.accounts[n].today for n in payers if n in records.accounts),
        )

    def _team(self) -> list[Agent]:
        return [agent for agent in self.roster if not agent.plain]

    async def _look_up(self, since: float, git_age: float | None) -> _Records:
        work = self.checkouts.known(since)
        if git_age is not None:
            work = await self.checkouts.work(self._team(), since, git_age)
        spent = await self.costs.by_agent(since)
        names = list({*(agent.name for agent in self._team()), *spent})
        words = await self.store.run(partial(last_words, agents=names))
        waited = await self.waits.seconds_since(since)
        accounts = {account.agent: account for account in self.costs.budgets.accounts()}
        return _Records(work, spent, words, waited, accounts)

    def _tasks(self, since: float) -> list[Task]:
        shown = self.graph.view(_MOST_TASKS).tasks
        finished = [task for task in shown if not task.is_open and (task.ended or 0) >= since]
        return finished[:_MOST_TASKS][::-1] + [task for task in shown if task.is_open]

    def _report(self, name: str, records: _Records) -> AgentReport:
        agent, account = self.roster.find(name), records.accounts.get(name)
        task = self.graph.in_hand(name) or self.graph.oldest_owned_by(name)
        work, spent = records.work.get(name), records.spent.get(name, Spent())
        described = self.describe(agent) if agent else None
        return AgentReport(
            agent=name,
            state=agent.state if agent else "exited",
            task=task.label if task else None,
            last_words=records.words.get(name),
            commits=work.commits if work and not work.problem else None,
            check=self.check_status(name),
            tokens=spent.tokens,
            dollars=spent.dollars,
            activity=described.activity if described else "exited",
            detail=agent.detail if agent else "released",
            waits_for=described.waits_for if described else (),
            state_seconds=round(time.time() - agent.state_since, 1) if agent else None,
            task_id=task.id if task else None,
            work=work,
            waited_seconds=round(records.waited.get(name, 0.0), 1),
            unpriced=max(0, spent.unpriced),
            context=account.context if account and agent else None,
        )
