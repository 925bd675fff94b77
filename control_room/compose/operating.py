"""Builds the parts that tell the operator what is happening, and carry out their actions."""

from __future__ import annotations

from typing import Any

from control_room.actions.action import Action
from control_room.compose.channels import Channels
from control_room.compose.core import Core
from control_room.compose.services import Services
from control_room.compose.team import Team
from control_room.compose.work import Work
from control_room.model import AgentSummary
from control_room.room.alerts.send import AlertSender
from control_room.room.alerts.triggers import AlertTriggers
from control_room.room.channels.pairings import Pairings
from control_room.room.inbox.activity import Activities
from control_room.room.inbox.collector import InboxCollector
from control_room.room.linking.publisher import Publisher
from control_room.room.operator.access import AccessHandlers
from control_room.room.operator.authority import Actor, Authority
from control_room.room.operator.checkpoints import CheckpointHandlers
from control_room.room.operator.dispatcher import Dispatcher
from control_room.room.operator.history import History
from control_room.room.operator.inbox import InboxHandlers
from control_room.room.operator.linked import LinkHandlers
from control_room.room.operator.merges import MergeHandlers
from control_room.room.operator.messages import MessageHandlers
from control_room.room.operator.pausing import PauseHandlers
from control_room.room.operator.reload import Reloader
from control_room.room.operator.requests import RequestHandlers
from control_room.room.operator.review import ReviewHandlers
from control_room.room.operator.saved_view import SavedView
from control_room.room.operator.spending import SpendingHandlers
from control_room.room.operator.state import LiveState
from control_room.room.operator.summary import SummaryHandlers
from control_room.room.operator.tasks import TaskHandlers
from control_room.room.operator.team import TeamHandlers
from control_room.room.operator.upkeep import UpkeepHandlers
from control_room.room.operator.worktrees import WorktreeHandlers
from control_room.room.summary.checkouts import Checkouts
from control_room.room.summary.linked import LinkedReports
from control_room.room.summary.reporter import Reporter
from control_room.room.summary.waiting import WaitLog
from control_room.room.worktrees.reviews import Reviews


class Operating:
    """The inbox's sources, alerts, the summary, and the dispatcher with its handlers."""

    def __init__(
        self, core: Core, services: Services, work: Work, channels: Channels, team: Team
    ) -> None:
        paths, settings, store, events = core.paths, core.settings, core.store, core.events
        roster, relay, warn = core.roster, core.relay, core.warn
        self.inbox_collector = InboxCollector(
            core.inbox,
            roster,
            core.requests,
            relay,
            store,
            events,
            team.recovery.leftovers,
            channels.index.statuses,
            core.task_graph.needing_operator,
        )
        self.activities = Activities(
            roster, core.inbox, events, [relay.awaits.awaiting, core.task_graph.awaited_owners]
        )
        self.reviews = Reviews(
            paths.root,
            work.worktrees,
            core.inbox,
            store,
            events,
            core.task_graph.current,
            work.checks,
        )
        sender = AlertSender(paths, settings, channels.chats, core.tasks, warn)
        self.alerts = AlertTriggers(
            roster, core.inbox, relay, settings, events, core.lifetime, sender
        )
        self.publisher = Publisher(
            core.inbox, core.requests, self._own_team, core.task_graph.find, events
        )
        self.alerts.is_linked = self.publisher.has_readers
        services.links.serve_visitors(self.publisher.serve)
        self.waits = WaitLog(core.inbox, store, events)
        self.reporter = Reporter(
            roster,
            core.inbox,
            core.task_graph,
            services.costs,
            self.waits,
            Checkouts(paths.root),
            store,
            lambda agent: self.dispatcher.state.describe(agent),
            work.checks.status,
        )
        self.view = SavedView(store, core.lifetime)
        self.reloader = Reloader(
            paths,
            settings,
            roster,
            team.lifecycle,
            team.admission,
            relay.directory,
            core.gate,
            store,
            events,
            warn,
            channels.manager,
        )
        self.dispatcher: Dispatcher = self._make_dispatcher(core, services, work, channels, team)

    async def do_for_link(self, action: Action[Any], surface: str) -> Any:
        """Carry out an action for a room that links this one."""
        result = await self.dispatcher.do(action, Actor(surface, through_link=True))
        await self.publisher.catch_up()
        return result

    def _own_team(self) -> list[AgentSummary]:
        state = self.dispatcher.state
        return [state.describe(agent) for agent in state.agents() if not agent.plain]

    def _make_dispatcher(
        self, core: Core, services: Services, work: Work, channels: Channels, team: Team
    ) -> Dispatcher:
        linked = LinkHandlers(services.links, core.inbox, core.relay.hop_counter)
        reports = LinkedReports(services.links, services.linked_rooms, core.events, core.tasks)
        handlers = [
            linked,
            PauseHandlers(core.steering, core.roster, services.clients, team.lifecycle),
            TeamHandlers(core.roster, team.lifecycle, team.spawning, team.handoffs, team.shells),
            MessageHandlers(core.relay, core.steering, team.recovery),
            RequestHandlers(core.requests, core.gate, core.store),
            InboxHandlers(
                core.inbox,
                core.relay,
                core.store,
                work.board,
                lambda *args: self.dispatcher.do(*args),
            ),
            WorktreeHandlers(
                work.worktrees,
                core.roster,
                core.relay,
                core.paths.root,
                work.checks,
                work.merges,
                core.agent_ports,
            ),
            MergeHandlers(
                core.paths.root, work.worktrees, work.checks, work.merges, self.reviews, core.relay
            ),
            ReviewHandlers(work.worktrees, core.roster, core.relay, core.store),
            CheckpointHandlers(work.checkpoints, core.roster, core.relay),
            TaskHandlers(work.board),
            SummaryHandlers(self.reporter, services.absence, reports),
            SpendingHandlers(services.budgets, services.costs, services.absence),
            AccessHandlers(
                services.tokens,
                services.browsers,
                Pairings(channels.index.runners),
                core.settings,
                lambda: services.port.url,
            ),
            UpkeepHandlers(core.paths, core.store, core.relay, self.reloader, core.lifetime),
        ]
        state = LiveState(
            core.paths,
            History(core.store, core.relay, services.turns),
            core.settings,
            core.events,
            core.warnings,
            core.roster,
            services.clients,
            core.relay,
            core.steering,
            channels.index,
            services.linked_rooms,
            core.gate,
            team.recovery,
            work.worktrees,
            services.budgets,
            services.local_rooms,
            services.links,
            core.inbox,
            self.activities,
            core.task_graph,
            work.checks.status,
        )
        authority = Authority(
            core.roster, services.linked_rooms, core.relay, core.gate, core.events, core.inbox
        )
        return Dispatcher(handlers, authority, state, linked)
