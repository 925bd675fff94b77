"""Connects one agent to the rest of the room: its mail, its turns and its requests."""

from __future__ import annotations

from functools import partial

from control_room.agents.agent import Agent
from control_room.agents.profile import Ending, RuleMatch
from control_room.base.background import Warn
from control_room.base.lifetime import Lifetime
from control_room.model import REACH, Decision, Json
from control_room.model.turns import Measure
from control_room.permissions.gate import Gate
from control_room.relay.relay import Relay
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.team.inline_commands import InlineCommands
from control_room.room.team.new_hosts import NewHosts
from control_room.room.team.recipient import AgentRecipient
from control_room.room.team.turn_tracker import TurnTracker
from control_room.room.worktrees.turn_checkpoints import TurnCheckpoints


class AgentHost:
    """The `Host` that an agent's profile reports to. `agents/profile.py` describes each call."""

    def __init__(
        self,
        agent: Agent,
        inline: InlineCommands,
        turn: TurnTracker,
        recipient: AgentRecipient,
        checkpoints: TurnCheckpoints,
        relay: Relay,
        gate: Gate,
        new_hosts: NewHosts,
        budgets: BudgetTracker,
        lifetime: Lifetime,
        warn: Warn,
    ) -> None:
        self.recipient = recipient
        self.meter = budgets.meter(agent.name)
        self._agent = agent
        self._inline = inline
        self._turn = turn
        self._checkpoints = checkpoints
        self._relay = relay
        self._gate = gate
        self._new_hosts = new_hosts
        self._budgets = budgets
        self._lifetime = lifetime
        self._warn = warn

    # For the room

    def connect(self) -> None:
        """Give the agent its name in the relay, and start following its pane."""
        agent = self._agent
        agent.on_typed = partial(self._relay.hop_counter.end_chain_of, agent.name)
        agent.on_exit = self._turn.exited
        if agent.plain:
            self._relay.directory.add(agent.name, listens=False)
        else:
            self._relay.add(self.recipient, agent.settings.channels)
            agent.on_status_change = self._reading_changed
            agent.pane.before_enter = self._checkpoints.before_enter

    def follow_settings(self) -> None:
        self._inline.follow_settings()

    async def drain_outbox(self) -> None:
        """Send all that the agent has written. Call this before concluding it did not reply."""
        await self._inline.drain()

    def _reading_changed(self) -> None:
        agent = self._agent
        if agent.state in ("idle", "unknown") and agent.detail not in ("draft", "typing"):
            self._inline.read_screen()
        self._checkpoints.status_changed()
        self._relay.wake(agent.name)

    # For the profile

    @property
    def session(self) -> str | None:
        return self._turn.session

    def prompted(self, text: str) -> None:
        self.warn("session", None)
        self._checkpoints.prompted(self._turn.prompted(text))

    async def checkpoint_taken(self) -> None:
        await self._checkpoints.taken()

    def refused(self, text: str, reason: str) -> None:
        self._turn.refused(text, reason)

    def said(self, text: str) -> None:
        self._inline.said(text)

    def turn_event(self, data: Json) -> None:
        self._turn.step(data)

    def turn_ended(self, status: Ending, text: str, measure: Measure | None = None) -> None:
        self._checkpoints.end()
        self._turn.end(status, text, measure)

    def program_started(self) -> None:
        self._checkpoints.prepare()

    def program_ended(self) -> None:
        name = self._agent.name
        # A request for a host is about the next launch, so it outlasts this one.
        outlasts = None if self._lifetime.stopping else REACH
        self._gate.withdraw_all(name, f"{name} is no longer running", outlasts)
        self.warn("hooks", None)
        self._checkpoints.end()
        if not self._lifetime.stopping:  # Else the turn stays open, and the next start finds it.
            self._turn.end("interrupted", "", self.meter.take_soon)

    def keep_session(self, session: str | None) -> None:
        self._turn.keep_session(session)

    def warn(self, topic: str, text: str | None) -> None:
        self._warn(f"{self._agent.name}:{topic}", text)

    def ask_for_host(self, host: str, command: str) -> bool:
        return self._new_hosts.ask(self._agent, host, command)

    async def added_hosts(self) -> tuple[str, ...]:
        return await self._new_hosts.for_launch(self._agent)

    async def check_rules(self, tool: str, input: Json, cwd: str) -> RuleMatch | None:
        await self._checkpoints.taken()
        await self._budgets.wait_until_within_budget(self._agent)
        return await self._gate.check_rules(self._agent, tool, input, cwd)

    async def allow_by_rule(self, tool: str, input: Json, cwd: str, subagent: str | None) -> bool:
        if self._agent.over_budget:
            return False
        return await self._gate.allow_by_rule(self._agent.name, tool, input, cwd, subagent)

    async def ask(
        self,
        tool: str,
        input: Json,
        cwd: str,
        subagent: str | None = None,
        *,
        insist: str = "",
        partial: str = "",
    ) -> Decision:
        agent = self._agent
        await self._checkpoints.taken()
        if agent.over_budget:
            await self._budgets.wait_until_within_budget(agent)
        agent.requests += 1
        agent.refresh()
        try:
            return await self._gate.ask(
                agent.name, tool, input, cwd, subagent, insist=insist, partial=partial
            )
        finally:
            agent.requests -= 1
            agent.refresh()
