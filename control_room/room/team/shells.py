"""Opens the operator's own shell in an agent's folder, as a plain pane that closes when it ends."""

from __future__ import annotations

import contextlib
import itertools
import os

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.config.settings import AgentSettings
from control_room.model import OPERATOR
from control_room.model.events import AgentChanged, Event, Events
from control_room.room.team.lifecycle import AgentLifecycle


class Shells:
    def __init__(
        self, roster: Roster, lifecycle: AgentLifecycle, events: Events, tasks: Tasks
    ) -> None:
        self._roster = roster
        self._lifecycle = lifecycle
        self._tasks = tasks
        events.subscribe(self._follow)

    async def open_for(self, agent: Agent) -> Agent:
        """Return the shell in an agent's folder, after starting it if there is none."""
        if agent.settings.worktree and agent.workplace is None:
            raise RoomError(f"{agent.name} has no worktree yet. Its pane says why.")
        for other in self._roster:
            if _is_shell(other) and other.cwd == agent.cwd and other.state != "exited":
                return other
        stem = f"{agent.name[:22]}-shell"
        names = itertools.chain([stem], (f"{stem}{number}" for number in itertools.count(2)))
        name = next(name for name in names if self._roster.find(name) is None)
        settings = AgentSettings(command=(os.environ.get("SHELL") or "/bin/sh",), cwd=agent.cwd)
        return await self._lifecycle.spawn(name, settings, by=OPERATOR)

    def _follow(self, event: Event) -> None:
        if isinstance(event, AgentChanged) and event.detail.startswith("status "):
            pane = self._roster.find(event.name)
            if pane and _is_shell(pane) and pane.state == "exited":
                self._tasks.start(self._close(pane.name))

    async def _close(self, name: str) -> None:
        with contextlib.suppress(RoomError):  # The operator has just closed it.
            await self._lifecycle.release(name)


def _is_shell(agent: Agent) -> bool:
    """Return whether a pane is such a shell. No other plain pane is added while a room runs."""
    return agent.plain and agent.spawner == OPERATOR
