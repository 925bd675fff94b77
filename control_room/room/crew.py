"""Brings agents into a room and out of it, and remembers them for the next start."""

from __future__ import annotations

import asyncio
import hashlib
import os
import uuid
from typing import TYPE_CHECKING, cast

import msgspec

from control_room.agents.agent import Agent, Surroundings
from control_room.agents.environment import room_environment
from control_room.config.settings import MAX_AGENTS, AgentSettings, agent_name
from control_room.errors import RoomError
from control_room.events import TeamChanged
from control_room.model import OPERATOR
from control_room.room.liaison import Liaison

if TYPE_CHECKING:
    from control_room.room.room import Room


class _Spawned(msgspec.Struct):
    settings: AgentSettings
    by: str
    token: str
    """Tells this agent from an earlier one of the same name."""


class _Memory(msgspec.Struct):
    epoch: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    """Changes with each fresh start, which hands out the tasks again."""
    sessions: dict[str, tuple[str, str]] = {}
    """Each agent's CLI and conversation."""
    spawned: dict[str, _Spawned] = {}


class Crew:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._memory = _Memory()
        self._changing = asyncio.Lock()
        self._around = Surroundings(
            paths=room.paths,
            settings=room.settings,
            env=room_environment(os.environ, room.paths),
            events=room.events,
            team=room.team.settings,
            host=lambda agent: Liaison(room, agent),
        )

    async def assemble(self, *, fresh: bool) -> None:
        """Seat the configured agents, and those spawned before. No program is started yet."""
        self._memory = msgspec.convert(await self._room.store.fact("crew", {}), _Memory)
        if fresh:
            self._memory = _Memory()
        for name, settings in self._room.settings.agents.items():
            await self._seat(name, settings, None)
        for name, spawned in list(self._memory.spawned.items()):
            if self._room.team.find(name):
                del self._memory.spawned[name]
            else:
                await self._seat(name, spawned.settings, spawned.by)
        await self.remember()

    async def start(self) -> None:
        agents = list(self._room.team)
        await asyncio.gather(*(self._give_task(agent) for agent in agents))
        for agent in agents:
            self._room.outboxes.start(agent.name)
            await agent.start()

    async def spawn(self, name: str, settings: AgentSettings, by: str) -> Agent:
        async with self._changing:
            self._check_newcomer(name, settings)
            agent = await self._seat(name, settings, by)
            self._memory.spawned[name] = _Spawned(settings, by, uuid.uuid4().hex)
            self._announce()
            await self.remember()
            await self._give_task(agent)
            self._room.outboxes.start(name)
            await agent.start()
        return agent

    async def release(self, name: str) -> None:
        async with self._changing:
            room, agent = self._room, self._room.team[name]
            await agent.close()
            room.outboxes.remove(agent.name)
            room.relay.remove(agent.name)
            room.team.remove(agent)
            self._memory.spawned.pop(agent.name, None)
            self._announce()
            agent.pane.close()
            await self.remember()

    async def restart(self, name: str, *, fresh: bool) -> None:
        async with self._changing:
            agent = self._room.team[name]
            if fresh:
                agent.host.keep_session(None)
            await agent.start()

    async def close(self) -> None:
        async with self._changing:
            await asyncio.gather(*(agent.close() for agent in self._room.team))

    def remember(self) -> asyncio.Future[object]:
        for agent in self._room.team:
            if agent.session:
                self._memory.sessions[agent.name] = agent.cli, agent.session
            else:
                self._memory.sessions.pop(agent.name, None)
        write = self._room.store.set_fact("crew", self._memory)
        self._room.store.unawaited(write)
        return write

    def _check_newcomer(self, name: str, settings: AgentSettings) -> None:
        try:
            agent_name(name)
        except ValueError as error:
            raise RoomError(str(error)) from None
        if self._room.stopping:
            raise RoomError("The room is stopping.")
        if taken := self._room.relay.directory.find(name):
            raise RoomError(f"The name {taken} is taken. Choose another.")
        if len(self._room.team) >= MAX_AGENTS:
            raise RoomError(f"The room is full, with {MAX_AGENTS} agents. Release one first.")
        for key, problem in settings.problems(self._room.paths.root).items():
            raise RoomError(f"Cannot add {name}. {key}: {problem}")

    async def _seat(self, name: str, settings: AgentSettings, spawner: str | None) -> Agent:
        room = self._room
        await room.outboxes.add(name)
        agent = Agent(name, settings, self._around, spawner)
        cli, session = self._memory.sessions.get(name, ("", ""))
        if cli == agent.cli and (spawner is None or name in self._memory.spawned):
            agent.session = session or None
        room.team.add(agent)
        if agent.plain:
            room.relay.directory.add(name, listens=False)
        else:
            room.relay.add(cast(Liaison, agent.host), settings.channels)
            agent.on_reading = lambda: room.relay.poke(name)
        return agent

    async def _give_task(self, agent: Agent) -> None:
        if task := (agent.settings.task or "").strip():
            spawned = self._memory.spawned.get(agent.name)
            which = spawned.token if spawned else hashlib.sha256(task.encode()).hexdigest()
            source = f"task:{self._memory.epoch}:{agent.name}:{which}"
            await self._room.relay.send(agent.spawner or OPERATOR, agent.name, task, source=source)

    def _announce(self) -> None:
        self._room.events.emit(TeamChanged(tuple(agent.name for agent in self._room.team)))
