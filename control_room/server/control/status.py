"""Answers `status`, `rules` and `events`, which say how the room stands."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass

from control_room import __version__
from control_room.base import installed
from control_room.base.errors import RoomError
from control_room.model import AgentSummary, Json
from control_room.model.events import Event, TeamChanged
from control_room.model.links import split_room
from control_room.room.operator.state import LiveState
from control_room.server.control.operations import Call, NoFields, operation

_MOST_UNREAD_EVENTS = 50_000


@dataclass
class StatusService:
    state: LiveState
    http_url: Callable[[], str | None]

    @operation("status")
    async def status(self, request: NoFields, call: Call) -> object:
        state = self.state
        agents: list[Json] = [
            {
                "name": agent.name,
                "state": agent.state,
                "pid": agent.pane.pid if agent.pane.running else None,
                "queued": state.queued(agent.name),
                "cli": agent.cli or None,
                "detail": agent.detail,
                "awaiting": state.awaiting(agent.name),
                "activity": state.describe(agent).activity,
                "waits_for": state.describe(agent).waits_for,
                "spawner": agent.spawner,
                "confined": agent.confinement.limits is not None,
                "sandbox_problem": agent.confinement.problem,
            }
            for agent in state.agents()
        ]
        agents += [_linked_agent(agent, state) for agent in state.linked_team()]
        return {
            "room": state.name,
            "pid": os.getpid(),
            "agents": agents,
            "config": str(state.paths.config),
            "version": __version__,
            "build": installed.BUILD,
            "pending": len(state.pending()),
            "inbox": len(state.inbox()),
            "leftovers": state.leftovers(),
            "warnings": state.warnings(),
            "notes": state.notes(),
            "clients": state.clients(),
            "transports": state.transports(),
            "rooms": state.rooms(),
            "http": self.http_url(),
            "paused": state.paused(),
            "loops": len(state.loops()),
        }

    @operation("rules")
    async def rules(self, request: NoFields, call: Call) -> object:
        """Return all that is needed to list the rules in force, or to try a call against them."""
        agents = {
            agent.name: {
                "cli": agent.settings.cli,
                "cwd": agent.cwd,
                "permissions": agent.settings.permissions,
                "sandbox": agent.confinement.limits is not None,
            }
            for agent in self.state.agents()
        }
        room = self.state.settings
        settings = {"permissions": room.permissions, "sandbox": room.sandbox, "agents": agents}
        return {"settings": settings, "kept": self.state.kept_rules()}

    @operation("events", waits=True)
    async def events(self, request: NoFields, call: Call) -> object:
        """Stream every event. The first line names the team, and nothing after it is missed."""
        unread: asyncio.Queue[Event | None] = asyncio.Queue()

        def take(event: Event) -> None:
            behind = unread.qsize() >= _MOST_UNREAD_EVENTS
            unread.put_nowait(None if behind else event)
            if behind:
                unsubscribe()

        unsubscribe = self.state.subscribe(take)
        try:
            await call.stream(TeamChanged(tuple(agent.name for agent in self.state.agents())))
            while event := await unread.get():
                await call.stream(event)
        finally:
            unsubscribe()
        raise RoomError(f"The reader fell {_MOST_UNREAD_EVENTS:,} events behind. Start it again.")


def _linked_agent(agent: AgentSummary, state: LiveState) -> Json:
    """Return an agent of a linked room with the keys of a local one. Its process is not here."""
    return {
        "name": agent.name,
        "room": split_room(agent.name)[1],
        "state": agent.state,
        "queued": state.queued(agent.name),
        "cli": agent.cli or None,
        "detail": agent.detail,
        "awaiting": [],
        "activity": agent.activity,
        "waits_for": agent.waits_for,
        **dict.fromkeys(("pid", "spawner", "confined", "sandbox_problem")),
    }
