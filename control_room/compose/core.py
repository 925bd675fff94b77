"""Builds the parts that nearly every other part uses."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from control_room.agents.ports import Ports
from control_room.agents.roster import Roster
from control_room.base import installed
from control_room.base.background import Tasks
from control_room.base.lifetime import Lifetime
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.config.secrets import Secrets
from control_room.config.settings import Settings
from control_room.model.events import Events
from control_room.model.warnings import Warnings
from control_room.permissions.gate import Gate
from control_room.permissions.queue import RequestQueue
from control_room.relay.relay import Relay
from control_room.relay.steering import Steering
from control_room.room.board.graph import TaskGraph
from control_room.room.inbox.inbox import Inbox
from control_room.store.store import Store


class Core:
    """The settings, store, roster, relay, inbox and gate of one room."""

    def __init__(
        self,
        paths: RoomPaths,
        first_settings: Settings,
        drain_outbox: Callable[[str], Awaitable[None]],
    ) -> None:
        self.paths = paths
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
        self.relay = Relay(store, events, first_settings, warn, drain_outbox)
        settings.follow(self.relay.use_settings)
        self.steering = Steering(self.relay, store, events)
        self.inbox = Inbox(store, events, self.lifetime)
        self.requests = RequestQueue(store, events, self.task_graph.current)
        self.gate = Gate(self.requests, self.roster, store, events, settings, self.paths)
