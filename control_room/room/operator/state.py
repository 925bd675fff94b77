"""Tells the surfaces in this process how the room stands. Nothing here changes the room."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from control_room.agents.agent import Agent
from control_room.agents.modes import overridden_modes
from control_room.agents.roster import Roster
from control_room.base.paths import RoomPaths, project_folder
from control_room.config.current import CurrentSettings
from control_room.config.settings import Settings
from control_room.model import (
    AgentSummary,
    Client,
    KeptRule,
    Leftover,
    Message,
    Neighbour,
    Request,
    TransportStatus,
    Worktree,
)
from control_room.model.access import Person
from control_room.model.branches import CheckStatus
from control_room.model.events import Event, Events
from control_room.model.inbox import InboxItem
from control_room.model.links import Peer
from control_room.model.spending import Account
from control_room.model.warnings import Warnings
from control_room.permissions.gate import Gate
from control_room.relay.relay import Relay
from control_room.relay.steering import Steering
from control_room.room.board.graph import TaskGraph
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.pairings import Pairings
from control_room.room.clients.registry import ClientRegistry
from control_room.room.inbox.activity import Activities
from control_room.room.inbox.inbox import Inbox
from control_room.room.linking.linked_rooms import LinkedRooms
from control_room.room.linking.links import Links
from control_room.room.linking.local_rooms import LocalRooms
from control_room.room.linking.mail.sender import mail_to
from control_room.room.operator.history import History
from control_room.room.team.recovery import Recovery
from control_room.room.worktrees.manager import WorktreeManager


@dataclass
class LiveState:
    """A `RoomState` that also has the live agents, for the surfaces that draw their panes."""

    paths: RoomPaths
    history: History
    _settings: CurrentSettings
    _events: Events
    _warnings: Warnings
    _roster: Roster
    _clients: ClientRegistry
    _relay: Relay
    _steering: Steering
    _channels: ChannelIndex
    _linked: LinkedRooms
    _gate: Gate
    _recovery: Recovery
    _worktrees: WorktreeManager
    _budgets: BudgetTracker
    _local_rooms: LocalRooms
    _links: Links
    _inbox: Inbox
    _activities: Activities
    tasks: TaskGraph
    check_status: Callable[[str], CheckStatus | None]
    """Returns how the check stands in an agent's folder, or None if it has not run."""

    @property
    def name(self) -> str:
        return self.paths.name

    @property
    def settings(self) -> Settings:
        return self._settings.value

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Follow the room's events. The listener must not block. Call the result to stop."""
        return self._events.subscribe(listener)

    def warnings(self) -> list[str]:
        """Return the problems that still hold, for someone who was away when they came up."""
        return self._warnings.current()

    def notes(self) -> list[str]:
        """Return what the room does without, such as a shared path that another room holds."""
        skipped = self._settings.value.skipped_rules()
        return [*self._warnings.notes.values(), *skipped, *self.overridden_modes()]

    def overridden_modes(self) -> list[str]:
        """Return a note for each CLI that runs in another mode than the user has configured."""
        team = [agent.settings for agent in self._roster]
        return overridden_modes(team, self.paths.root, os.environ)

    def agents(self) -> list[Agent]:
        """Return the team, in the order of its panes."""
        return list(self._roster)

    def agent(self, name: str) -> Agent:
        """Return one agent. Raises RoomError if there is none of that name."""
        return self._roster[name]

    def team(self) -> list[AgentSummary]:
        """Return the team as plain records."""
        return [self.describe(agent) for agent in self._roster]

    def describe(self, agent: Agent) -> AgentSummary:
        """Return an agent as a plain record, which says why it is idle."""
        return self._activities.describe(agent)

    def clients(self) -> list[Client]:
        """Return the outside programs that have a name in the room."""
        return self._clients.clients()

    def linked_names(self, *, far_only: bool = False) -> list[str]:
        """Return each `NAME@ROOM` that takes mail, or only those that also take tasks."""
        return self._relay.directory.linked_addresses(far_only=far_only)

    def awaiting(self, name: str) -> tuple[str, ...]:
        """Return whose answers an agent waits for."""
        return self._relay.awaits.awaiting(name)

    def queued(self, name: str) -> int:
        """Count the messages that wait for an agent."""
        return len(self._relay.open_messages.waiting(name))

    def channels(self) -> list[str]:
        """Return the channels' names, without `#`, `general` first."""
        return list(self._relay.directory.channels)

    def transports(self) -> list[TransportStatus]:
        return self._channels.statuses()

    def people(self) -> list[Person]:
        """Return who may write to a channel from outside, and who asks to."""
        return Pairings(self._channels.runners).people()

    def waiting(self) -> list[Message]:
        """Return the messages that have not reached their recipients yet."""
        return self._relay.waiting()

    def leftovers(self) -> list[Leftover]:
        """Return the old messages and cut-off turns from before the room last stopped."""
        return self._recovery.leftovers()

    def paused(self) -> tuple[str, ...]:
        """Return whose messages are held. `*` stands for everyone."""
        return self._steering.paused()

    def loops(self) -> list[Message]:
        """Return the messages that are held because their chain grew too long."""
        return self._steering.held("loop")

    def inbox(self) -> list[InboxItem]:
        """Return all that needs the operator, requests first. `InboxChanged` reports changes."""
        return self._inbox.items()

    def pending(self) -> list[Request]:
        """Return the open requests, with those of linked rooms, oldest first."""
        return self._linked.pending()

    async def request(self, id: str) -> Request:
        """Return an open request. Raises RoomError, saying what became of any other."""
        return await self._linked.find(id)

    def kept_rules(self) -> list[KeptRule]:
        return list(self._gate.kept)

    def worktrees(self) -> list[Worktree]:
        """Return the worktrees, with those of released agents."""
        return list(self._worktrees.trees.values())

    def linked_branches(self) -> list[Worktree]:
        """Return the branch of each agent that has a worktree in a linked room."""
        return [*self._worktrees.linked.all()]

    def shared_files(self) -> dict[str, list[str]]:
        """Return the files that several agents have changed, each with those agents."""
        return self._worktrees.shared

    def accounts(self) -> list[Account]:
        """Return the room's spending, and then each agent's."""
        return self._budgets.accounts()

    def rooms(self) -> list[Peer]:
        """Return the rooms that this one links, and then those that link it.

        One of the latter that was stopped on purpose counts only while mail waits for it.
        """
        peers = self._links.peers()
        return [p for p in peers if p.state != "stopped" or mail_to(self._relay, p.name)]

    def neighbours(self) -> list[Neighbour]:
        """Return this user's other running rooms, without those that are linked into this one."""
        linked = self._links.local_folders()
        rooms = self._local_rooms.rooms
        return [room for room in rooms if str(project_folder(Path(room.config))) not in linked]

    def linked_team(self) -> list[AgentSummary]:
        """Return the agents of the linked rooms, as `NAME@ROOM`."""
        return self._linked.agents()
