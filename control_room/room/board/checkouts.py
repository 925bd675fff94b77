"""Reads from an owner's checkout which branch and commits a task produced."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

from control_room.agents.roster import Roster
from control_room.base import workers
from control_room.git.commits import made_since
from control_room.git.run import GitError, printable
from control_room.git.state import branch_of, commit_of
from control_room.model.tasks import Task

log = logging.getLogger(__name__)


class Checkouts:
    """Answers with nothing for an owner that has no pane, or whose folder is not in git."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    async def head(self, owner: str | None) -> str | None:
        agent = self._roster.find(owner or "")
        if agent is None:
            return None
        try:
            return await workers.PROGRAMS.run(commit_of, Path(agent.cwd), "HEAD")
        except GitError as error:
            log.warning("Cannot read %s's checkout: %s", owner, error)
            return None

    async def work_for(
        self, task: Task, prerequisites: Sequence[Task]
    ) -> tuple[str | None, list[str]]:
        """Return the owner's branch, and the commits that it made since it was given the task."""
        agent, base = self._roster.find(task.owner or ""), task.base
        if agent is None or base is None:
            return None, []
        folder = Path(agent.cwd)
        others = [earlier.commits[-1].split()[0] for earlier in prerequisites if earlier.commits]
        try:
            branch = await workers.PROGRAMS.run(branch_of, folder)
            commits = await workers.PROGRAMS.run(made_since, folder, base, others)
        except GitError as error:
            log.warning("Cannot list the commits of task %s: %s", task.id, error)
            return None, []
        return (printable(branch) if branch else None), commits
