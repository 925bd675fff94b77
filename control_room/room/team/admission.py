"""Decides whether an agent may join the team under a name."""

from __future__ import annotations

from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.config.names import agent_name
from control_room.config.settings import MAX_AGENTS, AgentSettings
from control_room.relay.directory import Directory
from control_room.room.clients.registry import ClientRegistry


class Admission:
    def __init__(
        self,
        roster: Roster,
        clients: ClientRegistry,
        directory: Directory,
        settings: CurrentSettings,
        paths: RoomPaths,
        lifetime: Lifetime,
    ) -> None:
        self._roster = roster
        self._clients = clients
        self._directory = directory
        self._settings = settings
        self._paths = paths
        self._lifetime = lifetime

    def check(self, name: str, settings: AgentSettings, *, limited: bool) -> None:
        """Raise RoomError, naming the cause, if it may not. `limited` applies relay.max_agents."""
        try:
            agent_name(name)
        except ValueError as error:
            raise RoomError(str(error)) from None
        if self._lifetime.stopping:
            raise RoomError("The room is stopping.")
        client = self._clients.find(name)
        if taken := self._roster.find(name) or (client if client and client.connected else None):
            raise RoomError(f"The name {taken.name} is taken. Choose another.")
        if self._directory.find(name) not in (None, name, client and client.name):
            raise RoomError(f"An agent called {name} has been asked for. Choose another name.")
        if len(self._roster) >= (self._settings.value.relay.max_agents if limited else MAX_AGENTS):
            limit = " (the limit is relay.max_agents)" if limited else ""
            raise RoomError(
                f"The room is full, with {len(self._roster)} agents{limit}. Release one first."
            )
        for key, problem in settings.problems(self._paths.root).items():
            raise RoomError(f"Cannot add {name}. {key}: {problem}")

    def admit(self, name: str, settings: AgentSettings, *, limited: bool) -> None:
        """Check a newcomer, and take its name from an outside client that is not connected."""
        self.check(name, settings, limited=limited)
        self._clients.forget(name)
