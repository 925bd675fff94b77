"""Joins the groups of parts into one room, and starts and stops them in order."""

from __future__ import annotations

import asyncio
import os
from typing import TYPE_CHECKING

from control_room.agents.environment import room_environment
from control_room.base.paths import RoomPaths
from control_room.compose.channels import Channels
from control_room.compose.core import Core
from control_room.compose.http import make_http_server
from control_room.compose.operating import Operating
from control_room.compose.servers import Servers
from control_room.compose.services import Services
from control_room.compose.team import Team
from control_room.compose.work import Work
from control_room.config.relay import HttpSettings
from control_room.config.settings import Settings
from control_room.model import OPERATOR
from control_room.model.events import Event, QueueChanged, RequestSettled
from control_room.model.links import LinkedRequest
from control_room.room.board.linked import LinkedTasks
from control_room.room.linking.mail.linked_mail import LinkedMail
from control_room.room.team import runtime_files
from control_room.room.team.relocation import finish_move

if TYPE_CHECKING:
    from control_room.server.http.server import Server


class Room:
    """The parts of one running room, built from the lowest layer up."""

    def __init__(self, paths: RoomPaths, settings: Settings) -> None:
        self.core = core = Core(paths, settings, self._drain_outbox)
        self.services = services = Services(
            core, self._make_http_server, lambda *call: self.operating.do_for_link(*call)
        )
        self.work = work = Work(
            core, services.links, self._agent_environment, lambda: self.team.recovery.leftovers()
        )
        self.linked_mail = LinkedMail(
            services.links,
            core.relay,
            LinkedTasks(work.board),
            core.roster.settings,
            core.store,
            core.events,
            core.warn,
        )
        self.channels = channels = Channels(
            core, services, self._drain_outbox, lambda: self.operating.dispatcher
        )
        self.team: Team = Team(core, services, work, self._agent_environment)
        self.operating: Operating = Operating(core, services, work, channels, self.team)
        self.servers = Servers(core, services, work, channels, self.team, self.operating)
        core.events.subscribe(self._pass_on_event)
        core.store.on_restored = lambda: core.tasks.start(runtime_files.restore(paths, core.warn))

    async def open(self, *, fresh: bool = False, to_be_shown: bool = False) -> None:
        """Do all that can fail, and only then start the agents."""
        core, services, work, team = self.core, self.services, self.work, self.team
        channels, operating, servers = self.channels, self.operating, self.servers
        servers.control.listen()
        servers.listeners.listen()
        core.paths.publish_address()
        await core.store.open()
        await finish_move(core.paths, core.store, core.warn)
        await operating.view.open()
        await services.absence.open()
        await asyncio.to_thread(runtime_files.write_launcher, core.paths)
        await operating.reloader.warn_of_encodings()
        await core.gate.open()
        await services.tokens.open()
        await services.browsers.open()
        await core.inbox.open()
        await operating.inbox_collector.open()
        await services.links.open()
        await core.relay.open()
        await team.outboxes.open()
        await core.agent_ports.open()
        await work.worktrees.open()
        await work.board.open()
        await services.budgets.open(fresh=fresh)
        await services.recordings.open()
        services.local_rooms.open()
        await team.saved_team.open(fresh=fresh)
        await team.lifecycle.open(core.settings.value.agents)
        await services.clients.open()
        await channels.manager.open()
        await self.linked_mail.open()
        await team.recovery.restore(fresh=fresh)
        await team.spawning.open()
        await work.checks.open(core.warn)
        await work.merges.open()
        operating.inbox_collector.follow_state()
        await operating.reviews.open(core.tasks, core.warn)
        work.board_watcher.start(core.tasks, core.warn)
        operating.waits.open()
        if to_be_shown:  # The screen loads while the room waits for each program to start.
            core.tasks.start(servers.display.load())
        await team.lifecycle.start()
        await channels.manager.start()
        services.links.start()
        servers.control.serve()
        servers.listeners.serve()

    async def close(self) -> None:
        """Stop every part. Messages stop before the agents do, and the sockets close last."""
        core, services, work, team = self.core, self.services, self.work, self.team
        channels, operating, servers = self.channels, self.operating, self.servers
        core.lifetime.stop()
        core.paths.withdraw_address()
        await services.links.close()
        self.linked_mail.close()
        await servers.display.close()
        await channels.manager.close()
        await services.port.close()
        operating.waits.close()
        services.mailboxes.close()
        await channels.manager.close()  # An HTTP call may have started a transport meanwhile.
        await core.relay.close()
        await team.lifecycle.close()
        await work.checkpoints.close()
        await services.turns.caught_up()
        await services.budgets.close()
        await team.spawning.close()
        await services.recordings.close()
        await core.tasks.close()
        services.local_rooms.close()
        await team.outboxes.close()
        await core.store.close()
        await servers.listeners.close()
        await servers.control.close()

    async def _make_http_server(self, settings: HttpSettings) -> Server:
        return await make_http_server(
            settings, self.core, self.services, self.channels, self.operating.dispatcher
        )

    async def _drain_outbox(self, name: str) -> None:
        await self.team.lifecycle.drain_outbox(name)

    def _agent_environment(self) -> dict[str, str]:
        env = room_environment(os.environ, self.core.paths)
        env["RELAY_SOCKET"] = str(self.servers.listeners.socket_path)
        return self.core.secrets.kept_from(env)

    def _pass_on_event(self, event: Event) -> None:
        if isinstance(event, RequestSettled) and event.decision.by == OPERATOR:
            if not isinstance(event.request, LinkedRequest):  # A far room's word ends no chain.
                self.core.relay.hop_counter.end_chain_of(event.request.agent)
        elif isinstance(event, QueueChanged) and event.accept:
            self.team.outboxes.wake()
