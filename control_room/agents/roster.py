"""Lists the agents of a room, in the order of their panes."""

from __future__ import annotations

from collections.abc import Iterator

from control_room.agents.agent import Agent
from control_room.base.errors import RoomError
from control_room.base.text import excerpt, suggestion
from control_room.config.settings import AgentSettings
from control_room.model.links import split_room


class Roster:
    """Finds agents by name, in any case and with or without an `@`."""

    def __init__(self) -> None:
        self._agents: dict[str, Agent] = {}

    def __iter__(self) -> Iterator[Agent]:
        return iter(list(self._agents.values()))

    def __len__(self) -> int:
        return len(self._agents)

    def __getitem__(self, name: str) -> Agent:
        if agent := self.find(name):
            return agent
        if split_room(name)[1]:
            raise RoomError(
                f"{excerpt(name)!r} names an agent of another room, and this works only in an "
                "agent's own. `control-room status` lists the linked rooms and their agents."
            )
        names = [agent.name for agent in self]
        raise RoomError(
            f"No agent is called {excerpt(name)!r}.{suggestion(name, names)} "
            f"The agents are: {', '.join(names) or 'none'}."
        )

    def find(self, name: str) -> Agent | None:
        return self._agents.get(name.removeprefix("@").casefold())

    def add(self, agent: Agent) -> None:
        self._agents[agent.name.casefold()] = agent

    def remove(self, agent: Agent) -> None:
        del self._agents[agent.name.casefold()]

    def settings(self) -> dict[str, AgentSettings]:
        return {agent.name: agent.settings for agent in self}
