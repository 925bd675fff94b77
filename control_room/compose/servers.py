"""Builds the room's sockets and its screen."""

from __future__ import annotations

from functools import partial

from control_room.compose.channels import Channels
from control_room.compose.core import Core
from control_room.compose.operating import Operating
from control_room.compose.services import Services
from control_room.compose.team import Team
from control_room.compose.work import Work
from control_room.room.agent_tools.board import BoardTools
from control_room.room.agent_tools.chats import AttachmentCheck, ChatTools
from control_room.room.agent_tools.messages import MessageTools
from control_room.room.agent_tools.notes import NoteTools
from control_room.room.agent_tools.team import TeamTools
from control_room.room.agent_tools.toolbox import Toolbox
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
from control_room.ui.loader import DisplayLoader


class Servers:
    """The control socket, agent-relay's sockets, and the loader of the screen."""

    def __init__(
        self,
        core: Core,
        services: Services,
        work: Work,
        channels: Channels,
        team: Team,
        operating: Operating,
    ) -> None:
        self.listeners = _make_listeners(core, services, team)
        dispatcher = operating.dispatcher
        self.display = DisplayLoader(
            partial(dispatcher.operator, "ui"),
            operating.view,
            operating.alerts,
            services.absence,
            core.paths.log,
        )
        operations = [
            StatusService(dispatcher.state, lambda: services.port.url),
            ListingService(core.store, core.relay, services.linked_rooms, services.turns),
            WaitingService(core.relay, core.store),
            _make_tool_service(core, services, work, channels, team),
        ]
        self.control = ControlServer(
            core.paths,
            core.roster,
            dispatcher,
            operations,
            self.display.attach,
            services.links.accept,
            core.warn,
        )


def _make_listeners(core: Core, services: Services, team: Team) -> Listeners:
    relay, roster, clients, events = core.relay, core.roster, services.clients, core.events
    identities = Identities(roster, clients)
    sessions = Sessions(relay, clients, roster)
    shadows = Shadows(relay, events, core.tasks)
    backpressure = Backpressure(relay, events)
    handlers = (
        HandshakeFrames(sessions).handlers()
        | MessageFrames(relay, roster, backpressure).handlers()
        | GroupFrames(relay.directory, clients, core.settings, sessions, shadows).handlers()
        | TeamFrames(team.spawning, relay, shadows, events, core.lifetime).handlers()
        | QueryFrames(core.store, relay, roster, clients, core.warnings).handlers()
    )
    protocol = ProtocolServer(handlers, identities, sessions, backpressure)
    inject = partial(
        InjectConnection,
        relay=relay,
        events=events,
        identities=identities,
        lifecycle=team.lifecycle,
        spawning=team.spawning,
    )
    return Listeners(core.paths, roster, events, core.warnings, team.outboxes, protocol, inject)


def _make_tool_service(
    core: Core, services: Services, work: Work, channels: Channels, team: Team
) -> ToolService:
    relay, store, roster, clients = core.relay, core.store, core.roster, services.clients
    mailboxes, sessions = services.mailboxes, services.claude_sessions
    messages = MessageTools(relay, mailboxes, sessions)
    attachments = AttachmentCheck(core.gate, roster, core.paths)
    parts = [
        messages,
        TeamTools(
            roster, clients, relay.directory, work.worktrees, team.spawning, messages.give_back
        ),
        BoardTools(work.board),
        NoteTools(team.notes, team.commands),
        ChatTools(relay, store, mailboxes, channels.index, channels.chats, attachments),
    ]
    return ToolService(Toolbox(parts), clients, relay.directory, mailboxes, sessions, store)
