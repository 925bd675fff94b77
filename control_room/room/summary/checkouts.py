"""Asks git, off the loop, what was done in each agent's checkout."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from control_room.agents.agent import Agent
from control_room.base import workers
from control_room.git.activity import work_since
from control_room.model.summary import Work

WorkByOwner = dict[str | None, Work | None]
"""The work of each agent with a checkout of its own, and under None that in the shared one."""


def checkouts_of(agents: Sequence[Agent], project: Path) -> dict[str | None, Path]:
    """Return each folder to look at. git cannot tell apart the agents that share one."""
    folders: dict[str | None, Path] = {}
    users: dict[Path, list[str]] = {}
    for agent in agents:
        folder = Path(agent.cwd)
        if agent.workplace:
            folders[agent.name] = agent.workplace.folder
        elif not agent.settings.worktree and folder == agent.settings.folder(project):
            users.setdefault(project if folder.is_relative_to(project) else folder, []).append(
                agent.name
            )
    for folder, names in users.items():
        if len(names) == 1:
            folders[names[0]] = folder
        elif folder == project:
            folders[None] = folder
    return folders


class Checkouts:
    """Keeps git's last answer, so that a page that is open does not ask at every event."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._lock = asyncio.Lock()
        self._found: WorkByOwner = {}
        self._since: float | None = None
        self._asked = 0.0

    def known(self, since: float) -> WorkByOwner:
        """Return the last answer if it covers the same time, without asking git."""
        return self._found if since == self._since else {}

    async def work(self, agents: Sequence[Agent], since: float, max_age: float) -> WorkByOwner:
        """Return the work since a moment, from an answer that is at most `max_age` seconds old."""
        oldest = time.monotonic() - max_age
        async with self._lock:
            if since != self._since or self._asked < oldest:
                asked, folders = time.monotonic(), checkouts_of(agents, self._project)
                looks = [workers.PROGRAMS.run(work_since, f, since) for f in folders.values()]
                self._found = dict(zip(folders, await asyncio.gather(*looks), strict=True))
                self._since, self._asked = since, asked
            return self._found
