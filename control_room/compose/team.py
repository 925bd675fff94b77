"""Builds the parts that start, host and stop agents."""

from __future__ import annotations

from collections.abc import Callable

from control_room.agents.agent import Agent, AgentServices
from control_room.compose.core import Core
from control_room.compose.services import Services
from control_room.compose.work import Work
from control_room.relay.outboxes import Outboxes
from control_room.room.team.admission import Admission
from control_room.room.team.briefing import Briefing
from control_room.room.team.commands import AgentCommands
from control_room.room.team.handoff import Handoffs
from control_room.room.team.host import AgentHost
from control_room.room.team.inline_commands import InlineCommands
from control_room.room.team.lifecycle import AgentLifecycle
from control_room.room.team.new_hosts import NewHosts
from control_room.room.team.notes import ContinuityNotes
from control_room.room.team.outcomes import TurnOutcomes
from control_room.room.team.recipient import AgentRecipient
from control_room.room.team.recovery import Recovery
from control_room.room.team.reports import SpawnerReports
from control_room.room.team.saved import SavedTeam
from control_room.room.team.shells import Shells
from control_room.room.team.spawning import Spawning
from control_room.room.team.turn_tracker import TurnTracker


class Team:
    """The parts that manage a room's own agents."""

    def __init__(
        self,
        core: Core,
        services: Services,
        work: Work,
        agent_environment: Callable[[], dict[str, str]],
    ) -> None:
        paths, settings, store, events = core.paths, core.settings, core.store, core.events
        roster, relay, gate, lifetime = core.roster, core.relay, core.gate, core.lifetime
        self.notes = notes = ContinuityNotes(store, relay)
        self.saved_team = saved = SavedTeam(roster, store, events, services.turns)
        self.admission = admission = Admission(
            roster, services.clients, relay.directory, settings, paths, lifetime
        )
        reports = SpawnerReports(roster, relay, events, lifetime)
        outcomes = TurnOutcomes(relay, store, roster, services.turns, reports)
        briefing = Briefing(relay, roster, notes, saved)
        self.commands = AgentCommands(
            relay, lambda *args: self.spawning.begin(*args), notes, events, core.warn
        )
        self.outboxes = Outboxes(paths, self.commands, core.warn)

        async def restart_if_idle(agent: Agent) -> bool:
            return await self.lifecycle.restart_if_idle(agent)

        new_hosts = NewHosts(roster, gate, relay, events, core.tasks, restart_if_idle)

        def make_host(agent: Agent) -> AgentHost:
            inline = InlineCommands(agent, self.commands, self.outboxes, store, core.tasks)
            turn = TurnTracker(
                agent, inline, relay, services.turns, saved, notes, outcomes, core.tasks
            )
            checkpoints = work.checkpoints.follow(agent)
            recipient = AgentRecipient(agent, inline, turn, checkpoints, paths.long_messages)
            return AgentHost(
                agent,
                inline,
                turn,
                recipient,
                checkpoints,
                relay,
                gate,
                new_hosts,
                services.budgets,
                lifetime,
                core.warn,
            )

        agent_services = AgentServices(
            paths,
            settings,
            agent_environment,
            events,
            roster.settings,
            make_host,
            work.worktrees.prepare,
            core.agent_ports,
            relay.directory.linked,
        )
        self.lifecycle = AgentLifecycle(
            roster,
            relay,
            self.outboxes,
            gate,
            saved,
            admission,
            briefing,
            reports,
            core.agent_ports,
            lambda name, own, spawner: Agent(name, own, agent_services, spawner),
        )
        self.spawning: Spawning = Spawning(
            self.lifecycle,
            admission,
            reports,
            roster,
            services.clients,
            relay,
            gate,
            store,
            lifetime,
            paths,
        )
        self.handoffs = Handoffs(
            paths,
            settings,
            self.lifecycle,
            saved,
            relay,
            gate,
            store,
            services.turns,
            core.task_graph,
            work.worktrees.changes,
            agent_environment,
        )
        self.shells = Shells(roster, self.lifecycle, events, core.tasks)
        self.recovery = Recovery(
            roster, relay, core.steering, store, services.turns, services.budgets, events
        )
