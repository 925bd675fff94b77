"""Stores who is in the team and each agent's conversation, for the room's next start."""

from __future__ import annotations

import asyncio
import hashlib
import uuid

import msgspec

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.config.handoff import can_run_on, on_cli
from control_room.config.settings import AgentSettings
from control_room.model.events import Events, TeamChanged
from control_room.room.history.turns import TurnHistory
from control_room.store.store import Store

_FACT = "crew"


class Spawned(msgspec.Struct):
    """An agent that was added while the room ran."""

    settings: AgentSettings
    by: str
    token: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    """Tells this agent from an earlier one of the same name."""


class _Stored(msgspec.Struct):
    epoch: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    """Changes with each fresh start, which hands out the tasks again."""
    sessions: dict[str, tuple[str, str]] = {}
    """Each agent's CLI and conversation."""
    spawned: dict[str, Spawned] = {}
    handoffs: dict[str, tuple[str, str]] = {}
    """For each agent that was handed off, the CLI that its settings name and the one it is on."""


class SavedTeam:
    def __init__(self, roster: Roster, store: Store, events: Events, turns: TurnHistory) -> None:
        self._roster = roster
        self._store = store
        self._events = events
        self._turns = turns
        self._stored = _Stored()

    async def open(self, *, fresh: bool) -> None:
        if not fresh:
            self._stored = await self._store.fact_as(_Stored, _FACT, {})

    @property
    def spawned(self) -> dict[str, Spawned]:
        return self._stored.spawned

    def session_of(self, agent: Agent) -> str | None:
        """Return the conversation that an agent had when the room last ran, if it can resume it."""
        cli, session = self._stored.sessions.get(agent.name, ("", ""))
        same_agent = agent.spawner is None or agent.name in self.spawned
        return session if session and cli == agent.cli and same_agent else None

    def after_handoff(self, name: str, own: AgentSettings) -> AgentSettings:
        """Return the settings that an agent runs with, given its own.

        A handoff lasts while those name the CLI that they named then. Otherwise it is forgotten.
        """
        named, cli = self._stored.handoffs.get(name, ("", ""))
        if named == own.cli and can_run_on(own, cli):
            return on_cli(own, cli)
        self.forget_handoff(name)
        return own

    def record_handoff(self, name: str, own: AgentSettings, moved: AgentSettings) -> None:
        self._stored.handoffs[name] = own.cli or "", moved.cli or ""

    def forget_handoff(self, name: str) -> None:
        if self._stored.handoffs.pop(name, None):
            self._store.set_fact(_FACT, self._stored)

    def task_key(self, name: str, task: str) -> str:
        """Return the key under which an agent's task is sent only once."""
        spawned = self.spawned.get(name)
        which = spawned.token if spawned else hashlib.sha256(task.encode()).hexdigest()
        return f"task:{self._stored.epoch}:{name}:{which}"

    def set_session(self, agent: Agent, session: str | None) -> None:
        """Store an agent's conversation. None makes its next start a new one."""
        agent.session = session
        self.save()
        if session is None:
            self._turns.clear_session(agent.name)

    def save(self) -> asyncio.Future[object]:
        for agent in self._roster:
            if agent.session:
                self._stored.sessions[agent.name] = agent.cli, agent.session
            else:
                self._stored.sessions.pop(agent.name, None)
        return self._store.set_fact(_FACT, self._stored)

    async def check_writable(self) -> None:
        """Raise StoreError if a change to the team could not be stored."""
        await self._store.try_writing()

    def announce(self) -> None:
        """Tell the views who is in the team, and store their order for a replay."""
        names = tuple(agent.name for agent in self._roster)
        self._store.set_fact("seats", names)
        self._events.emit(TeamChanged(names))
