"""Adds agents to a room, starts and restarts them, and closes them."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.ports import Ports
from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.config.settings import AgentSettings
from control_room.model import OPERATOR
from control_room.permissions import policy
from control_room.permissions.gate import Gate
from control_room.relay.outboxes import Outboxes
from control_room.relay.relay import Relay
from control_room.room.team.admission import Admission
from control_room.room.team.briefing import Briefing
from control_room.room.team.host import AgentHost
from control_room.room.team.reports import SpawnerReports
from control_room.room.team.saved import SavedTeam, Spawned


class AgentLifecycle:
    """Changes the team, one change at a time. `make_agent` takes a name, settings and a spawner."""

    def __init__(
        self,
        roster: Roster,
        relay: Relay,
        outboxes: Outboxes,
        gate: Gate,
        saved: SavedTeam,
        admission: Admission,
        briefing: Briefing,
        reports: SpawnerReports,
        ports: Ports,
        make_agent: Callable[[str, AgentSettings, str | None], Agent],
    ) -> None:
        self._roster = roster
        self._relay = relay
        self._outboxes = outboxes
        self._gate = gate
        self._saved = saved
        self._admission = admission
        self._briefing = briefing
        self._reports = reports
        self._ports = ports
        self._make_agent = make_agent
        self._changing = asyncio.Lock()

    async def open(self, configured: Mapping[str, AgentSettings]) -> None:
        """Add the configured agents, and those spawned before. No program is started yet."""
        for name, settings in configured.items():
            await self._register(name, self.after_handoff(name, settings), None)
        for name, spawned in list(self._saved.spawned.items()):
            if self._roster.find(name):
                del self._saved.spawned[name]
            else:
                await self._register(name, self.after_handoff(name, spawned.settings), spawned.by)
        self._saved.announce()
        await self._saved.save()

    async def start(self) -> None:
        """Start the program of each agent that `open` added."""
        agents = list(self._roster)
        await asyncio.gather(*(self._briefing.send(agent) for agent in agents))
        for agent in agents:
            await self._start(agent)

    async def spawn(
        self,
        name: str,
        settings: AgentSettings,
        by: str,
        *,
        reviewed: bool = True,
        limited: bool = False,
    ) -> Agent:
        """Add and start an agent that is not in the room's file.

        `reviewed` says that the operator has seen its task, and `limited` applies relay.max_agents.
        """
        async with self._changing:
            await self._saved.check_writable()
            self._admission.admit(name, settings, limited=limited)
            if parent := self._roster.find(by):
                inherited = policy.anchored(parent.settings.permissions, Path(parent.cwd))
                settings = replace(settings, permissions=settings.permissions + inherited)
                if parent.confinement.limits:
                    settings = replace(settings, sandbox=parent.settings.sandbox or True)
            agent = await self._register(name, settings, by)
            self._saved.forget_handoff(name)
            self._saved.spawned[name] = Spawned(settings, by)
            self._saved.announce()
            await self._saved.save()
            task = await self._briefing.send(agent, reviewed=reviewed)
            if task and by != OPERATOR:
                self._reports.expect_report(agent, task[0].id)
            await self._start(agent)
        return agent

    async def add(self, name: str, settings: AgentSettings) -> None:
        """Add and start an agent that the room's file has gained."""
        async with self._changing:
            self._admission.admit(name, settings, limited=False)
            agent = await self._register(name, settings, None)
            self._saved.announce()
            await self._briefing.send(agent)
            await self._start(agent)

    async def change(self, agent: Agent, settings: AgentSettings, *, restart: bool) -> None:
        """Give an agent its new settings from the room's file."""
        async with self._changing:
            if self._roster.find(agent.name) is not agent:
                return  # It was released while this waited its turn.
            before, agent.settings = agent.settings, settings
            if any(getattr(before, k) != getattr(settings, k) for k in ("cli", "cwd", "worktree")):
                agent.host.keep_session(None)
            if restart:
                cast(AgentHost, agent.host).follow_settings()
                await agent.start()
            if before.task != settings.task:
                await self._briefing.send(agent)

    def after_handoff(self, name: str, own: AgentSettings) -> AgentSettings:
        """Return the settings that an agent runs with: its own, unless it was handed off."""
        return self._saved.after_handoff(name, own)

    async def hand_off(
        self,
        agent: Agent,
        own: AgentSettings,
        moved: AgentSettings,
        send_brief: Callable[[], Awaitable[None]],
    ) -> None:
        """Run an agent on another CLI. The brief is queued while neither program runs."""
        before = agent.settings
        async with self._changing:
            if self._roster.find(agent.name) is not agent or agent.settings != before:
                raise RoomError(f"{agent.name} was changed or closed meanwhile. Look, and retry.")
            await self._saved.check_writable()
            await agent.close()
            try:
                await self.drain_outbox(agent.name)
                await send_brief()
                agent.settings = moved
                self._saved.record_handoff(agent.name, own, moved)
                self._saved.set_session(agent, None)
                cast(AgentHost, agent.host).follow_settings()
                await self._saved.save()
                agent.host.warn("handoff", None)
                await self._briefing.send_notes(agent)
            finally:
                await agent.start()
            self._saved.announce()

    async def release(self, name: str, by: str = OPERATOR) -> None:
        """Close an agent's pane, and end all that it started."""
        async with self._changing:
            agent = self._roster[name]
            await agent.close()
            await self._outboxes.drain(agent.name, last=True)
            self._outboxes.remove(agent.name)
            self._relay.remove(agent.name)
            self._roster.remove(agent)
            self._gate.withdraw_all(agent.name, f"{agent.name} has left the room")
            self._reports.released(agent, by)
            self._saved.forget_handoff(agent.name)
            was_spawned = self._saved.spawned.pop(agent.name, None)
            self._saved.announce()
            agent.pane.close()
            if was_spawned:
                await self._gate.forget(agent.name)
                await self._ports.give_back(agent.name)
            await self._saved.save()

    async def restart(self, name: str, *, fresh: bool) -> None:
        """Start an agent again, in the same conversation unless `fresh`."""
        async with self._changing:
            agent = self._roster[name]
            if fresh:
                self._saved.set_session(agent, None)
            await agent.start()
            await self._briefing.send_notes(agent)

    async def restart_if_idle(self, agent: Agent) -> bool:
        """Restart an agent in its conversation if that loses nothing, and return whether it did."""
        async with self._changing:
            if agent.requests or not (agent.profile and agent.profile.may_restart()):
                return False
            await agent.start()
            return True

    def interrupt(self) -> list[str]:
        """Stop the turn of each working agent, and return their names.

        An agent that waits for a decision is left to it, since Escape would be an answer.
        """
        working = [agent for agent in self._roster if agent.look().state == "working"]
        for agent in working:
            if agent.profile:
                agent.profile.interrupt()
        return [agent.name for agent in working]

    async def drain_outbox(self, name: str) -> None:
        """Send all that an agent has written so far. Any other name is ignored."""
        if agent := self._roster.find(name):
            await cast(AgentHost, agent.host).drain_outbox()

    async def close(self) -> None:
        async with self._changing:
            await asyncio.gather(*(agent.close() for agent in self._roster))

    async def _register(self, name: str, settings: AgentSettings, spawner: str | None) -> Agent:
        """Make an agent, and give it its outbox, its place in the roster and its mail."""
        await self._outboxes.add(name)
        agent = self._make_agent(name, settings, spawner)
        agent.session = self._saved.session_of(agent)
        self._roster.add(agent)
        cast(AgentHost, agent.host).connect()
        return agent

    async def _start(self, agent: Agent) -> None:
        self._outboxes.start(agent.name)
        await agent.start()
