"""Asks the operator about a host that an agent's sandbox refused, and opens it on a yes.

A CLI reads its hosts only when it starts, so the agent is restarted in the same conversation once
it is idle. The same restart closes a host whose rule has gone.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.base.background import Tasks, Wakeup
from control_room.model import REACH
from control_room.model.events import AgentChanged, Event, Events, RulesChanged, SettingsChanged
from control_room.permissions.gate import Gate
from control_room.relay.relay import Relay

_LOOK_AGAIN = 2.0
"""Seconds between looks at an agent that has to restart, since no event says that a draft went."""


@dataclass
class _Hosts:
    """Holds what has been asked and granted for one agent."""

    asked: set[str] = field(default_factory=set)
    """The hosts with an open request."""
    denied: set[str] = field(default_factory=set)
    """The hosts that are not asked about again during this launch."""
    granted: dict[str, bool] = field(default_factory=dict)
    """Each approved host, and whether it depends on a rule."""
    launched: tuple[str, ...] = ()
    """The hosts that its latest launch got beside those of the settings."""
    changed: Wakeup = field(default_factory=Wakeup)
    applying: asyncio.Lock = field(default_factory=asyncio.Lock)


class NewHosts:
    """Turns refused hosts into requests. `restart_if_idle` returns whether it did restart."""

    def __init__(
        self,
        roster: Roster,
        gate: Gate,
        relay: Relay,
        events: Events,
        tasks: Tasks,
        restart_if_idle: Callable[[Agent], Awaitable[bool]],
    ) -> None:
        self._roster = roster
        self._gate = gate
        self._relay = relay
        self._tasks = tasks
        self._restart_if_idle = restart_if_idle
        self._hosts: WeakKeyDictionary[Agent, _Hosts] = WeakKeyDictionary()
        events.subscribe(self._follow)

    def ask(self, agent: Agent, host: str, command: str) -> bool:
        """Request a host for an agent, and return whether an answer is still to come."""
        hosts, limits = self._of(agent), agent.confinement.limits
        if limits is None or host in limits.hosts or host in hosts.denied:
            return False
        if host not in hosts.asked:
            hosts.asked.add(host)
            self._tasks.start(self._request(agent, host, command))
        return True

    async def for_launch(self, agent: Agent) -> tuple[str, ...]:
        """Return the hosts that an agent's coming launch gets beside those of the settings."""
        hosts = self._of(agent)
        hosts.denied.clear()
        hosts.launched = await self._allowed(agent)
        return hosts.launched

    async def _request(self, agent: Agent, host: str, command: str) -> None:
        hosts = self._of(agent)
        try:
            input = {"host": host, "command": command}
            decision = await self._gate.ask(agent.name, REACH, input, agent.cwd)
            if decision.behavior == "deny":
                hosts.denied.add(host)
                text = f"{host} stays closed to your commands. {decision.explanation()}"
                await self._relay.tell(agent.name, text)
            elif decision.behavior == "allow":
                hosts.granted[host] = decision.rule is not None
                await self._open(agent, host)
        finally:
            hosts.asked.discard(host)

    async def _open(self, agent: Agent, host: str) -> None:
        hosts = self._of(agent)
        await self._restart_until(agent, lambda: host in hosts.launched)
        if host in hosts.launched and self._roster.find(agent.name) is agent:
            await self._relay.tell(
                agent.name,
                f"Your commands can now reach {host}, so try again. You were restarted for this, "
                "which ended any command that ran in the background.",
            )

    async def _close_disallowed(self, agent: Agent) -> None:
        hosts = self._of(agent)
        lost = set(hosts.launched) - set(await self._allowed(agent))
        await self._restart_until(agent, lambda: lost.isdisjoint(hosts.launched))

    async def _restart_until(self, agent: Agent, is_done: Callable[[], bool]) -> None:
        """Restart an agent once it is idle, unless a launch does what is needed before that."""
        hosts = self._of(agent)
        async with hosts.applying:
            while not is_done() and self._roster.find(agent.name) is agent:
                if await self._restart_if_idle(agent):
                    return
                await hosts.changed.wait(_LOOK_AGAIN)

    async def _allowed(self, agent: Agent) -> tuple[str, ...]:
        """Return the hosts that a rule allows an agent, or that the operator approved for it."""
        granted, allowed = self._of(agent).granted, []
        for host in dict.fromkeys([*granted, *self._gate.hosts_in_rules(agent.name)]):
            decision = await self._gate.judge_host(agent.name, host)
            if decision == "allow" or (decision == "ask" and granted.get(host) is False):
                allowed.append(host)
        return tuple(allowed)

    def _follow(self, event: Event) -> None:
        if not isinstance(event, AgentChanged | RulesChanged | SettingsChanged):
            return
        for agent, hosts in list(self._hosts.items()):
            if isinstance(event, AgentChanged):
                hosts.changed.wake()
            elif hosts.launched and agent.confinement.limits:
                self._tasks.start(self._close_disallowed(agent))

    def _of(self, agent: Agent) -> _Hosts:
        return self._hosts.setdefault(agent, _Hosts())
