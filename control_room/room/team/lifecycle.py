"""Brings agents into a room and out of it, and remembers them for the next start."""

from __future__ import annotations

import asyncio
import hashlib
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec
from msgspec.structs import replace

from control_room.agents.agent import Agent, Surroundings
from control_room.agents.environment import room_environment
from control_room.base.errors import RoomError
from control_room.config.names import agent_name
from control_room.config.settings import MAX_AGENTS, AgentSettings
from control_room.model import OPERATOR, Message
from control_room.model.events import TeamChanged
from control_room.permissions import policy
from control_room.relay.draft import Draft
from control_room.room.team.host import AgentHost
from control_room.terminal import encode
from control_room.terminal.input import Key

if TYPE_CHECKING:
    from control_room.compose import Room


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


class AgentLifecycle:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._memory = _Memory()
        self._changing = asyncio.Lock()
        self.around = Surroundings(
            paths=room.paths,
            settings=room.settings,
            env=room_environment(os.environ, room.paths),
            events=room.events,
            team=room.team.settings,
            host=lambda agent: AgentHost(room, agent),
            workplace=room.workshop.prepare,
        )

    async def assemble(self, *, fresh: bool) -> None:
        """Seat the configured agents, and those spawned before. No program is started yet."""
        self._memory = await self._room.store.fact_as(_Memory, "crew", {})
        if fresh:
            self._memory = _Memory()
        if socket := self._room.relay_socket:
            self.around.env = {**self.around.env, "RELAY_SOCKET": str(socket)}
        for name, settings in self._room.settings.agents.items():
            await self._seat(name, settings, None)
        for name, spawned in list(self._memory.spawned.items()):
            if self._room.team.find(name):
                del self._memory.spawned[name]
            else:
                await self._seat(name, spawned.settings, spawned.by)
        self._announce()
        await self.remember()

    async def start(self) -> None:
        agents = list(self._room.team)
        await asyncio.gather(*(self._brief(agent) for agent in agents))
        for agent in agents:
            self._room.outboxes.start(agent.name)
            await agent.start()

    async def spawn(
        self,
        name: str,
        settings: AgentSettings,
        by: str,
        *,
        reviewed: bool = True,
        limited: bool = False,
    ) -> Agent:
        """`reviewed` says that the operator has seen the task; `limited` applies max_agents."""
        async with self._changing:
            room = self._room
            await room.store.try_writing()
            self.check_newcomer(name, settings, limited=limited)
            room.guests.forget(name)
            if parent := room.team.find(by):
                bound = policy.anchored(parent.settings.permissions, Path(parent.cwd))
                settings = replace(settings, permissions=settings.permissions + bound)
            agent = await self._seat(name, settings, by)
            self._memory.spawned[name] = _Spawned(settings, by, uuid.uuid4().hex)
            self._announce()
            await self.remember()
            if (task := await self._brief(agent, reviewed=reviewed)) and by != OPERATOR:
                room.delegation.expect_report(agent, task[0].id)
            room.outboxes.start(name)
            await agent.start()
        return agent

    async def add(self, name: str, settings: AgentSettings) -> None:
        """An agent that the room's file has gained."""
        async with self._changing:
            self.check_newcomer(name, settings, limited=False)
            self._room.guests.forget(name)
            agent = await self._seat(name, settings, None)
            self._announce()
            await self._brief(agent)
            self._room.outboxes.start(name)
            await agent.start()

    async def change(self, agent: Agent, settings: AgentSettings, *, restart: bool) -> None:
        async with self._changing:
            if self._room.team.find(agent.name) is not agent:
                return  # It was released while this waited its turn.
            before, agent.settings = agent.settings, settings
            if any(getattr(before, k) != getattr(settings, k) for k in ("cli", "cwd", "worktree")):
                agent.host.keep_session(None)
            if restart:
                cast(AgentHost, agent.host).follow_settings()
                await agent.start()
            if before.task != settings.task:
                await self._brief(agent)

    async def release(self, name: str, by: str = OPERATOR) -> None:
        async with self._changing:
            room, agent = self._room, self._room.team[name]
            await agent.close()
            await room.outboxes.drain(agent.name, last=True)
            room.outboxes.remove(agent.name)
            room.relay.remove(agent.name)
            room.team.remove(agent)
            room.broker.withdraw_all(agent.name, f"{agent.name} has left the room")
            room.delegation.released(agent, by)
            was_spawned = self._memory.spawned.pop(agent.name, None)
            self._announce()
            agent.pane.close()
            if was_spawned:
                await room.gate.forget(agent.name)
            await self.remember()

    async def restart(self, name: str, *, fresh: bool) -> None:
        async with self._changing:
            agent = self._room.team[name]
            if fresh:
                agent.session = None
                self._room.journal.clear_session(agent.name)
                self.remember()
            await agent.start()
            if agent.session is None:
                await self._room.intake.offer_notes(agent.name)

    def interrupt(self) -> list[str]:
        """An agent that waits for a decision is left to it: Escape would be an answer."""
        working = [agent for agent in self._room.team if agent.look().state == "working"]
        for agent in working:
            if agent.settings.headless and agent.profile:
                agent.profile.cancel()
            else:
                agent.pane.write(encode.key(agent.pane.emulator, Key("escape")))
        return [agent.name for agent in working]

    async def close(self) -> None:
        async with self._changing:
            await asyncio.gather(*(agent.close() for agent in self._room.team))

    def remember(self) -> asyncio.Future[object]:
        for agent in self._room.team:
            if agent.session:
                self._memory.sessions[agent.name] = agent.cli, agent.session
            else:
                self._memory.sessions.pop(agent.name, None)
        return self._room.store.set_fact("crew", self._memory)

    def check_newcomer(self, name: str, settings: AgentSettings, *, limited: bool) -> None:
        room = self._room
        try:
            agent_name(name)
        except ValueError as error:
            raise RoomError(str(error)) from None
        if room.stopping:
            raise RoomError("The room is stopping.")
        guest = room.guests.find(name)
        if taken := room.team.find(name) or (guest if guest and guest.connected else None):
            raise RoomError(f"The name {taken.name} is taken. Choose another.")
        if room.relay.directory.find(name) not in (None, name, guest and guest.name):
            raise RoomError(f"An agent called {name} has been asked for. Choose another name.")
        if len(room.team) >= (room.settings.relay.max_agents if limited else MAX_AGENTS):
            limit = " (the limit is relay.max_agents)" if limited else ""
            raise RoomError(
                f"The room is full, with {len(room.team)} agents{limit}. Release one first."
            )
        for key, problem in settings.problems(room.paths.root).items():
            raise RoomError(f"Cannot add {name}. {key}: {problem}")

    async def _seat(self, name: str, settings: AgentSettings, spawner: str | None) -> Agent:
        room = self._room
        await room.outboxes.add(name)
        agent = Agent(name, settings, self.around, spawner)
        cli, session = self._memory.sessions.get(name, ("", ""))
        if cli == agent.cli and (spawner is None or name in self._memory.spawned):
            agent.session = session or None
        room.team.add(agent)
        liaison = cast(AgentHost, agent.host)
        agent.on_typed = lambda: room.relay.chains.human_input(name)
        agent.on_exit = liaison.exited
        if agent.plain:
            room.relay.directory.add(name, listens=False)
        else:
            room.relay.add(liaison, settings.channels)
            agent.on_reading = liaison.reading_changed
        return agent

    async def _brief(self, agent: Agent, *, reviewed: bool = True) -> list[Message]:
        """Queue its saved notes and its task, ahead of any other mail. Returns the task."""
        room = self._room
        if agent.session is None:
            await room.intake.offer_notes(agent.name)
        if not (task := (agent.settings.task or "").strip()):
            return []
        spawned = self._memory.spawned.get(agent.name)
        which = spawned.token if spawned else hashlib.sha256(task.encode()).hexdigest()
        sender = agent.spawner or OPERATOR
        outsider = sender != OPERATOR and room.team.find(sender) is None
        draft = Draft(sender, agent.name, task, priority=-8, unverified=outsider, reviewed=reviewed)
        return await room.relay.send(draft, f"task:{self._memory.epoch}:{agent.name}:{which}")

    def _announce(self) -> None:
        room, names = self._room, tuple(agent.name for agent in self._room.team)
        room.store.set_fact("seats", names)  # For the order in a replay.
        room.events.emit(TeamChanged(names))
