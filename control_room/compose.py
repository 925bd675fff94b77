"""Builds every part of a room, and starts and stops them in order.

Only the daemon imports this module. A part gets what it uses as arguments, and never the room.
Where two parts need each other, the one built first gets a function that finds the other later.
"""

from __future__ import annotations

import asyncio
import importlib
import os
from functools import partial
from typing import TYPE_CHECKING

from control_room.agents.agent import Agent, AgentServices
from control_room.agents.environment import room_environment
from control_room.agents.ports import Ports
from control_room.agents.roster import Roster
from control_room.base import installed
from control_room.base.background import Tasks
from control_room.base.lifetime import Lifetime
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.config.relay import ChannelSettings, HttpSettings
from control_room.config.secrets import Secrets
from control_room.config.settings import Settings
from control_room.mcp import mount
from control_room.model import OPERATOR
from control_room.model.events import Event, Events, QueueChanged, RequestSettled
from control_room.model.warnings import Warnings
from control_room.permissions.gate import Gate
from control_room.permissions.queue import RequestQueue
from control_room.relay.outboxes import Outboxes
from control_room.relay.relay import Relay
from control_room.relay.steering import Steering
from control_room.room.access.browsers import Browsers
from control_room.room.access.tokens import Tokens
from control_room.room.agent_tools.board import BoardTools
from control_room.room.agent_tools.chats import AttachmentCheck, ChatTools
from control_room.room.agent_tools.messages import MessageTools
from control_room.room.agent_tools.notes import NoteTools
from control_room.room.agent_tools.team import TeamTools
from control_room.room.agent_tools.toolbox import Toolbox
from control_room.room.alerts.send import AlertSender
from control_room.room.alerts.triggers import AlertTriggers
from control_room.room.board.board import Board
from control_room.room.board.graph import TaskGraph
from control_room.room.board.watcher import BoardWatcher
from control_room.room.budgets.costs import Costs
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.channels.chat import Chats
from control_room.room.channels.context import Context
from control_room.room.channels.inbound import Inbound
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.manager import ChannelManager
from control_room.room.channels.mirror import Mirror
from control_room.room.channels.pairings import Pairings
from control_room.room.channels.replies import ChannelReplies
from control_room.room.channels.runner import TransportRunner
from control_room.room.clients.claude_sessions import ClaudeSessions
from control_room.room.clients.mailboxes import Mailboxes
from control_room.room.clients.registry import ClientRegistry
from control_room.room.history.absence import Absence
from control_room.room.history.recordings import Recordings
from control_room.room.history.turns import TurnHistory
from control_room.room.inbox.activity import Activities
from control_room.room.inbox.collector import InboxCollector
from control_room.room.inbox.inbox import Inbox
from control_room.room.linking.local_rooms import LocalRooms
from control_room.room.operator.access import AccessHandlers
from control_room.room.operator.authority import Authority
from control_room.room.operator.checkpoints import CheckpointHandlers
from control_room.room.operator.dispatcher import Dispatcher
from control_room.room.operator.history import History
from control_room.room.operator.inbox import InboxHandlers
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
from control_room.room.summary.reporter import Reporter
from control_room.room.summary.waiting import WaitLog
from control_room.room.team import runtime_files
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
from control_room.room.team.relocation import finish_move
from control_room.room.team.reports import SpawnerReports
from control_room.room.team.saved import SavedTeam
from control_room.room.team.shells import Shells
from control_room.room.team.spawning import Spawning
from control_room.room.team.turn_tracker import TurnTracker
from control_room.room.worktrees.checkpoints import SavedCheckouts
from control_room.room.worktrees.checks import Checks
from control_room.room.worktrees.confining import Confiner
from control_room.room.worktrees.done import DoneChecks
from control_room.room.worktrees.manager import WorktreeManager
from control_room.room.worktrees.merges import MergeQueue
from control_room.room.worktrees.reviews import Reviews
from control_room.room.worktrees.turn_checkpoints import CheckpointRecorder
from control_room.server.agent_relay.backpressure import Backpressure
from control_room.server.agent_relay.groups import GroupFrames
from control_room.server.agent_relay.handshake import HandshakeFrames
from control_room.server.agent_relay.identity import Identities
from control_room.server.agent_relay.inject import InjectConnection
from control_room.server.agent_relay.listeners import Listeners
from control_room.server.agent_relay.messages import MessageFrames
from control_room.server.agent_relay.queries import QueryFrames
from control_room.server.agent_relay.server import ProtocolServer
from control_room.server.agent_relay.session import Sessions
from control_room.server.agent_relay.shadows import Shadows
from control_room.server.agent_relay.team import TeamFrames
from control_room.server.control.listings import ListingService
from control_room.server.control.server import ControlServer
from control_room.server.control.status import StatusService
from control_room.server.control.tools import ToolService
from control_room.server.control.waiting import WaitingService
from control_room.server.http.port import Port
from control_room.store.store import Store
from control_room.ui.loader import DisplayLoader

if TYPE_CHECKING:
    from control_room.server.http.server import Server


class Room:
    """The parts of one running room, built from the lowest layer up."""

    def __init__(self, paths: RoomPaths, settings: Settings) -> None:
        self.paths = paths
        self._build_foundations(settings)
        self._build_services()
        self._build_channels()
        self._build_team()
        self._build_operator()
        self._build_dispatcher()
        self._build_agent_relay()
        self._build_control()
        self.events.subscribe(self._pass_on_event)
        self.store.on_restored = lambda: self.tasks.start(runtime_files.restore(paths, self.warn))

    async def open(self, *, fresh: bool = False) -> None:
        """Do all that can fail, and only then start the agents."""
        self.control.listen()
        self.listeners.listen()
        self.paths.publish_address()
        await self.store.open()
        await finish_move(self.paths, self.store, self.warn)
        await self.view.open()
        await self.absence.open()
        await asyncio.to_thread(runtime_files.write_launcher, self.paths)
        await self.reloader.warn_of_encodings()
        await self.gate.open()
        await self.tokens.open()
        await self.browsers.open()
        await self.inbox.open()
        await self.inbox_collector.open()
        await self.relay.open()
        await self.outboxes.open()
        await self.agent_ports.open()
        await self.worktrees.open()
        await self.board.open()
        await self.budgets.open(fresh=fresh)
        await self.recordings.open()
        self.local_rooms.open()
        await self.saved_team.open(fresh=fresh)
        await self.lifecycle.open(self.settings.value.agents)
        await self.clients.open()
        await self.channels.open()
        await self.recovery.restore(fresh=fresh)
        await self.spawning.open()
        await self.checks.open(self.warn)
        await self.merges.open()
        self.inbox_collector.follow_state()
        await self.reviews.open(self.tasks, self.warn)
        self.board_watcher.start(self.tasks, self.warn)
        self.waits.open()
        await self.lifecycle.start()
        await self.channels.start()
        self.control.serve()
        self.listeners.serve()

    async def close(self) -> None:
        """Stop every part. Messages stop before the agents do, and the sockets close last."""
        self.lifetime.stop()
        self.paths.address.unlink(missing_ok=True)
        await self.display.close()
        await self.channels.close()
        await self.port.close()
        self.waits.close()
        self.mailboxes.close()
        await self.channels.close()  # An HTTP call may have started a transport meanwhile.
        await self.relay.close()
        await self.lifecycle.close()
        await self.checkpoints.close()
        await self.turns.caught_up()
        await self.budgets.close()
        await self.spawning.close()
        await self.recordings.close()
        await self.tasks.close()
        self.local_rooms.close()
        await self.outboxes.close()
        await self.store.close()
        await self.listeners.close()
        await self.control.close()

    def _build_foundations(self, first_settings: Settings) -> None:
        self.settings = settings = CurrentSettings(first_settings)
        self.events = events = Events()
        self.warnings = Warnings(
            events, [installed.upgrade_warning, self.paths.missing_folder_warning]
        )
        self.warn = warn = self.warnings.set
        self.lifetime = Lifetime()
        self.tasks = Tasks()
        self.secrets = Secrets()
        self.roster = Roster()
        self.agent_ports = Ports(self.paths, settings, warn)
        self.task_graph = TaskGraph()
        self.store = store = Store(self.paths.database, warn)
        self.relay = Relay(store, events, first_settings, warn, self._drain_outbox)
        settings.follow(self.relay.use_settings)
        self.steering = Steering(self.relay, store, events)
        self.inbox = Inbox(store, events, self.lifetime)
        self.requests = RequestQueue(store, events, self.task_graph.current)
        self.gate = Gate(self.requests, self.roster, store, events, settings, self.paths)

    def _build_services(self) -> None:
        paths, settings, store, events = self.paths, self.settings, self.store, self.events
        roster, relay, lifetime, tasks, warn = (
            self.roster,
            self.relay,
            self.lifetime,
            self.tasks,
            self.warn,
        )
        self.turns = TurnHistory(store, events)
        self.recordings = Recordings(paths, settings, roster, events, warn)
        self.tokens = Tokens(store)
        self.port = Port(settings, store, warn, self._make_http_server)
        self.browsers = Browsers(store, events, lambda: self.port.url)
        self.local_rooms = LocalRooms(paths, self.inbox, events, tasks, warn)
        self.clients = ClientRegistry(relay, store, events, lifetime)
        self.mailboxes = Mailboxes(relay, events)
        self.claude_sessions = ClaudeSessions(
            self.clients, self.mailboxes, relay, self.gate, lifetime
        )
        self.worktrees = WorktreeManager(paths, settings, roster, store, events, tasks, warn)
        confiner = Confiner(
            paths,
            settings,
            roster,
            self.worktrees,
            self.gate,
            self.agent_ports,
            self._agent_environment,
        )
        self.checks = Checks(settings, roster, self.worktrees, confiner, store, events, tasks)
        self.done_checks = DoneChecks(self.checks, roster, self.inbox, events)
        self.board = Board(self.task_graph, roster, relay, store, events, self.done_checks.refusal)
        self.merges = MergeQueue(
            paths,
            settings,
            self.worktrees,
            self.checks,
            confiner,
            self.board.report_merged,
            self.inbox,
            store,
            events,
            tasks,
            lifetime,
        )
        checkouts = SavedCheckouts(paths, settings, self.warnings.notes)
        self.checkpoints = CheckpointRecorder(checkouts, events, warn)
        self.board_watcher = BoardWatcher(
            self.board, roster, relay, store, events, lifetime, self._waits_for_operator
        )
        self.budgets = BudgetTracker(
            roster,
            settings,
            store,
            events,
            lifetime,
            tasks,
            warn,
            self.requests.ask,
            self.task_graph.current,
        )
        self.costs = Costs(store, self.budgets, self.task_graph.find)
        self.absence = Absence(store, events, lifetime)

    def _build_channels(self) -> None:
        relay, store, events, secrets, warn = (
            self.relay,
            self.store,
            self.events,
            self.secrets,
            self.warn,
        )
        self.channel_index = index = ChannelIndex(relay.directory)
        self.inbound = inbound = Inbound(index, relay, store, self.paths)
        self.chats = Chats(index, relay, store, events, self.paths)
        mirror = Mirror(index, self.requests, self.turns, relay.directory)
        replies = ChannelReplies(
            relay,
            store,
            self.turns,
            index,
            inbound,
            mirror,
            secrets,
            self.lifetime,
            self.tasks,
            self._drain_outbox,
        )
        make_context = partial(
            Context,
            inbound=inbound,
            mirror=mirror,
            directory=relay.directory,
            http_url=lambda: self.port.url,
            make_operator=lambda *who: self.dispatcher.operator(*who),
            hang_up=lambda grant: self.tokens.on_revoked(grant),
        )

        def make_runner(channel: str, own: ChannelSettings) -> TransportRunner:
            return TransportRunner(
                channel,
                own,
                relay,
                store,
                events,
                secrets,
                warn,
                inbound.callback,
                make_context,
                mirror.prompt_again,
            )

        self.channels = ChannelManager(
            index,
            relay,
            store,
            events,
            self.settings,
            secrets,
            mirror,
            replies,
            warn,
            make_runner,
            self.port.follow_settings,
        )

    def _build_team(self) -> None:
        paths, settings, store, events = self.paths, self.settings, self.store, self.events
        roster, relay, gate, lifetime = self.roster, self.relay, self.gate, self.lifetime
        self.notes = notes = ContinuityNotes(store, relay)
        self.saved_team = saved = SavedTeam(roster, store, events, self.turns)
        self.admission = admission = Admission(
            roster, self.clients, relay.directory, settings, paths, lifetime
        )
        reports = SpawnerReports(roster, relay, events, lifetime)
        outcomes = TurnOutcomes(relay, store, roster, self.turns, reports)
        briefing = Briefing(relay, roster, notes, saved)
        self.commands = AgentCommands(
            relay, lambda *args: self.spawning.begin(*args), notes, events, self.warn
        )
        self.outboxes = Outboxes(paths, self.commands, self.warn)

        async def restart_if_idle(agent: Agent) -> bool:
            return await self.lifecycle.restart_if_idle(agent)

        new_hosts = NewHosts(roster, gate, relay, events, self.tasks, restart_if_idle)

        def make_host(agent: Agent) -> AgentHost:
            inline = InlineCommands(agent, self.commands, self.outboxes, store, self.tasks)
            turn = TurnTracker(agent, inline, relay, self.turns, saved, notes, outcomes, self.tasks)
            checkpoints = self.checkpoints.follow(agent)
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
                self.budgets,
                lifetime,
                self.warn,
            )

        services = AgentServices(
            paths,
            settings,
            self._agent_environment,
            events,
            roster.settings,
            make_host,
            self.worktrees.prepare,
            self.agent_ports,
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
            self.agent_ports,
            lambda name, own, spawner: Agent(name, own, services, spawner),
        )
        self.spawning: Spawning = Spawning(
            self.lifecycle,
            admission,
            reports,
            roster,
            self.clients,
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
            self.turns,
            self.task_graph,
            self.worktrees.changes,
            self._agent_environment,
        )
        self.shells = Shells(roster, self.lifecycle, events, self.tasks)
        self.recovery = Recovery(
            roster, relay, self.steering, store, self.turns, self.budgets, events
        )

    def _build_operator(self) -> None:
        paths, settings, store, events = self.paths, self.settings, self.store, self.events
        roster, relay, warn = self.roster, self.relay, self.warn
        self.inbox_collector = InboxCollector(
            self.inbox,
            roster,
            self.requests,
            relay,
            store,
            events,
            self.recovery.leftovers,
            self.channel_index.statuses,
            self.task_graph.needing_operator,
        )
        self.activities = Activities(
            roster, self.inbox, events, [relay.awaits.awaiting, self.task_graph.awaited_owners]
        )
        self.reviews = Reviews(
            paths.root,
            self.worktrees,
            self.inbox,
            store,
            events,
            self.task_graph.current,
            self.checks,
        )
        sender = AlertSender(paths, settings, self.chats, self.tasks, warn)
        self.alerts = AlertTriggers(
            roster, self.inbox, relay, settings, events, self.lifetime, sender
        )
        self.waits = WaitLog(self.inbox, store, events)
        self.reporter = Reporter(
            roster,
            self.inbox,
            self.task_graph,
            self.costs,
            self.waits,
            Checkouts(paths.root),
            store,
            lambda agent: self.dispatcher.state.describe(agent),
            self.checks.status,
        )
        self.view = SavedView(store, self.lifetime)
        self.reloader = Reloader(
            paths,
            settings,
            roster,
            self.lifecycle,
            self.admission,
            relay.directory,
            self.gate,
            store,
            events,
            warn,
            self.channels,
        )

    def _build_dispatcher(self) -> None:
        handlers = [
            PauseHandlers(self.steering, self.roster, self.clients, self.lifecycle),
            TeamHandlers(self.roster, self.lifecycle, self.spawning, self.handoffs, self.shells),
            MessageHandlers(self.relay, self.steering, self.recovery),
            RequestHandlers(self.requests, self.gate, self.store),
            InboxHandlers(
                self.inbox,
                self.relay,
                self.store,
                self.board,
                lambda *args: self.dispatcher.do(*args),
            ),
            WorktreeHandlers(
                self.worktrees,
                self.roster,
                self.relay,
                self.paths.root,
                self.checks,
                self.merges,
                self.agent_ports,
            ),
            MergeHandlers(
                self.paths.root, self.worktrees, self.checks, self.merges, self.reviews, self.relay
            ),
            ReviewHandlers(self.worktrees, self.roster, self.relay, self.store),
            CheckpointHandlers(self.checkpoints, self.roster, self.relay),
            TaskHandlers(self.board),
            SummaryHandlers(self.reporter, self.absence),
            SpendingHandlers(self.budgets, self.costs, self.absence),
            AccessHandlers(
                self.tokens,
                self.browsers,
                Pairings(self.channel_index.runners),
                self.settings,
                lambda: self.port.url,
            ),
            UpkeepHandlers(self.paths, self.store, self.relay, self.reloader, self.lifetime),
        ]
        state = LiveState(
            self.paths,
            History(self.store, self.relay, self.turns),
            self.settings,
            self.events,
            self.warnings,
            self.roster,
            self.clients,
            self.relay,
            self.steering,
            self.channel_index,
            self.requests,
            self.gate,
            self.recovery,
            self.worktrees,
            self.budgets,
            self.local_rooms,
            self.inbox,
            self.activities,
            self.task_graph,
            self.checks.status,
        )
        authority = Authority(
            self.roster, self.requests, self.relay, self.gate, self.events, self.inbox
        )
        self.dispatcher: Dispatcher = Dispatcher(handlers, authority, state)

    def _build_agent_relay(self) -> None:
        relay, roster, clients, events = self.relay, self.roster, self.clients, self.events
        identities = Identities(roster, clients)
        sessions = Sessions(relay, clients, roster)
        shadows = Shadows(relay, events, self.tasks)
        backpressure = Backpressure(relay, events)
        handlers = (
            HandshakeFrames(sessions).handlers()
            | MessageFrames(relay, roster, backpressure).handlers()
            | GroupFrames(relay.directory, clients, self.settings, sessions, shadows).handlers()
            | TeamFrames(self.spawning, relay, shadows, events, self.lifetime).handlers()
            | QueryFrames(self.store, relay, roster, clients, self.warnings).handlers()
        )
        protocol = ProtocolServer(handlers, identities, sessions, backpressure)
        inject = partial(
            InjectConnection,
            relay=relay,
            events=events,
            identities=identities,
            lifecycle=self.lifecycle,
            spawning=self.spawning,
        )
        self.listeners = Listeners(
            self.paths, roster, events, self.warnings, self.outboxes, protocol, inject
        )

    def _make_tool_service(self) -> ToolService:
        relay, store, roster, clients = self.relay, self.store, self.roster, self.clients
        mailboxes, sessions = self.mailboxes, self.claude_sessions
        messages = MessageTools(relay, mailboxes, sessions)
        attachments = AttachmentCheck(self.gate, roster, self.paths)
        parts = [
            messages,
            TeamTools(
                roster, clients, relay.directory, self.worktrees, self.spawning, messages.give_back
            ),
            BoardTools(self.board),
            NoteTools(self.notes, self.commands),
            ChatTools(relay, store, mailboxes, self.channel_index, self.chats, attachments),
        ]
        return ToolService(Toolbox(parts), clients, relay.directory, mailboxes, sessions, store)

    def _build_control(self) -> None:
        dispatcher = self.dispatcher
        self.display = DisplayLoader(
            partial(dispatcher.operator, "ui"), self.view, self.alerts, self.absence, self.paths.log
        )
        services = [
            StatusService(dispatcher.state, lambda: self.port.url),
            ListingService(self.store, self.relay, self.requests, self.turns),
            WaitingService(self.relay, self.store),
            self._make_tool_service(),
        ]
        self.control = ControlServer(
            self.paths, self.roster, dispatcher, services, self.display.attach, self.warn
        )

    async def _make_http_server(self, settings: HttpSettings) -> Server:
        """Build the HTTP server. Its modules import aiohttp, so they load late and in a thread."""
        for module in ("http.server", "http.channels", "http.streams", "web.page"):
            await asyncio.to_thread(importlib.import_module, f"control_room.server.{module}")
        from control_room.server.http.channels import ChannelRoutes
        from control_room.server.http.operating import OperatorRoutes
        from control_room.server.http.server import Server
        from control_room.server.http.streams import StreamRoutes
        from control_room.server.web.page import Page

        index, directory = self.channel_index, self.relay.directory
        channels = ChannelRoutes(
            index, directory, self.store, self.inbound, self.chats, self.channels
        )
        streams = StreamRoutes(index, directory, self.requests, self.events)
        page = Page(self.paths, self.browsers, self.dispatcher)
        routes = [
            *channels.routes(),
            *OperatorRoutes(self.dispatcher).routes(),
            *streams.routes(),
            mount.route(index, self.paths),
            *page.routes(),
        ]
        return Server(
            settings, self.tokens, index, self.secrets, routes, [streams.close, page.close]
        )

    async def _drain_outbox(self, name: str) -> None:
        await self.lifecycle.drain_outbox(name)

    def _waits_for_operator(self, name: str) -> bool:
        """Return whether an agent has asked the operator something, or its turn was cut off."""
        if self.done_checks.waits_for_operator(self.task_graph.current(name)):
            return True
        asked = any(item.asks or item.kind == "question" for item in self.inbox.kept_for(name))
        return asked or any(leftover.agent == name for leftover in self.recovery.leftovers())

    def _agent_environment(self) -> dict[str, str]:
        env = room_environment(os.environ, self.paths)
        env["RELAY_SOCKET"] = str(self.listeners.socket_path)
        return self.secrets.kept_from(env)

    def _pass_on_event(self, event: Event) -> None:
        if isinstance(event, RequestSettled) and event.decision.by == OPERATOR:
            self.relay.hop_counter.end_chain_of(event.request.agent)
        elif isinstance(event, QueueChanged) and event.accept:
            self.outboxes.wake()
