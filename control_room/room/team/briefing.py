"""Queues what an agent reads first: its saved notes and its task."""

from __future__ import annotations

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.model import OPERATOR, Message
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.team.notes import ContinuityNotes
from control_room.room.team.saved import SavedTeam


class Briefing:
    def __init__(
        self, relay: Relay, roster: Roster, notes: ContinuityNotes, saved: SavedTeam
    ) -> None:
        self._relay = relay
        self._roster = roster
        self._notes = notes
        self._saved = saved

    async def send_notes(self, agent: Agent) -> None:
        """Queue an agent's saved notes, unless it resumes a conversation."""
        if agent.session is None:
            await self._notes.offer(agent.name)

    async def send(self, agent: Agent, *, reviewed: bool = True) -> list[Message]:
        """Queue an agent's notes and task ahead of any other mail, and return the task."""
        await self.send_notes(agent)
        task = (agent.settings.task or "").strip()
        if not task:
            return []
        sender = agent.spawner or OPERATOR
        outsider = sender != OPERATOR and self._roster.find(sender) is None
        draft = Draft(sender, agent.name, task, priority=-8, unverified=outsider, reviewed=reviewed)
        return await self._relay.send(draft, self._saved.task_key(agent.name, task))
