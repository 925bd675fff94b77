"""Handles the actions that pause messages and stop turns."""

from __future__ import annotations

from dataclasses import dataclass

from control_room.actions.subjects.pausing import Interrupt, Pause, Pauses, Resume
from control_room.agents.roster import Roster
from control_room.model import (
    EVERYONE,
)
from control_room.relay.steering import Steering
from control_room.room.clients.registry import ClientRegistry
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.team.lifecycle import AgentLifecycle


@dataclass
class PauseHandlers:
    steering: Steering
    roster: Roster
    clients: ClientRegistry
    lifecycle: AgentLifecycle

    @handles(Pause)
    async def pause(self, action: Pause, actor: Actor) -> Pauses:
        await self.steering.pause(self._exact_name(action.agent))
        return Pauses(self.steering.paused())

    @handles(Resume)
    async def resume(self, action: Resume, actor: Actor) -> Pauses:
        await self.steering.resume(self._exact_name(action.agent))
        return Pauses(self.steering.paused())

    @handles(Interrupt)
    async def interrupt(self, action: Interrupt, actor: Actor) -> list[str]:
        """Pause first, or a waiting message would start the next turn."""
        try:
            await self.steering.pause()
        finally:  # A disk that cannot store the pause must not keep the agents working.
            interrupted = self.lifecycle.interrupt()
        return interrupted

    def _exact_name(self, name: str | None) -> str:
        if name is None or name == EVERYONE:
            return EVERYONE
        if name in self.steering.paused():
            return name  # It may have left since.
        if address := self.steering.linked_address(name):
            return address
        return (self.clients.find(name) or self.roster[name]).name
