"""Builds the parts that need only the core."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from control_room.compose.core import Core
from control_room.config.relay import HttpSettings
from control_room.room.access.browsers import Browsers
from control_room.room.access.tokens import Tokens
from control_room.room.budgets.costs import Costs
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.clients.claude_sessions import ClaudeSessions
from control_room.room.clients.mailboxes import Mailboxes
from control_room.room.clients.registry import ClientRegistry
from control_room.room.history.absence import Absence
from control_room.room.history.recordings import Recordings
from control_room.room.history.turns import TurnHistory
from control_room.room.linking.calls import Perform
from control_room.room.linking.linked_rooms import LinkedRooms
from control_room.room.linking.links import Links
from control_room.room.linking.local_rooms import LocalRooms
from control_room.server.http.port import Port

if TYPE_CHECKING:
    from control_room.server.http.server import Server


class Services:
    """A room's history, sign-ins, outside clients, budgets and links."""

    def __init__(
        self,
        core: Core,
        make_http_server: Callable[[HttpSettings], Awaitable[Server]],
        perform: Perform,
    ) -> None:
        paths, settings, store, events = core.paths, core.settings, core.store, core.events
        roster, relay, lifetime = core.roster, core.relay, core.lifetime
        tasks, warn = core.tasks, core.warn
        self.turns = TurnHistory(store, events)
        self.recordings = Recordings(paths, settings, roster, events, warn)
        self.tokens = Tokens(store)
        self.port = Port(settings, store, warn, make_http_server)
        self.browsers = Browsers(store, events, lambda: self.port.url)
        self.local_rooms = LocalRooms(paths, core.inbox, events, tasks, warn)
        self.links = Links(paths, settings, store, events, warn, core.secrets.kept_from, perform)
        self.linked_rooms = LinkedRooms(self.links, core.inbox, core.requests, events, tasks)
        self.clients = ClientRegistry(relay, store, events, lifetime)
        self.mailboxes = Mailboxes(relay, events)
        self.claude_sessions = ClaudeSessions(
            self.clients, self.mailboxes, relay, core.gate, lifetime
        )
        self.budgets = BudgetTracker(
            roster,
            settings,
            store,
            events,
            lifetime,
            tasks,
            warn,
            core.requests.ask,
            core.task_graph.current,
        )
        self.costs = Costs(store, self.budgets, core.task_graph.find)
        self.absence = Absence(store, events, lifetime)
