"""Connects one agent to the rest of the room: its messages, turns and requests."""

from __future__ import annotations

import time
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.profile import Ending, Objection
from control_room.events import TurnChanged
from control_room.model import Decision, Json, Message, Turn
from control_room.relay import envelope

if TYPE_CHECKING:
    from control_room.room.room import Room


class Liaison:
    """To the relay it is the recipient; to the agent's profile it is the room."""

    def __init__(self, room: Room, agent: Agent) -> None:
        self._room = room
        self._agent = agent
        self._turn: Turn | None = None

    # For the relay

    @property
    def name(self) -> str:
        return self._agent.name

    def obstacle(self) -> str | None:
        return self._agent.look().obstacle

    async def hand_over(self, batch: Sequence[Message]) -> None:
        if profile := self._agent.profile:
            await profile.hand_over(envelope.render(batch))

    # For the profile

    def prompted(self, text: str) -> None:
        self.warn("session", None)
        ids = tuple(m.id for m in self._room.relay.receipt(self.name, envelope.ids_in(text)))
        if turn := self._turn:  # A prompt that is given mid-turn joins that turn.
            self._record(
                replace(turn, input=f"{turn.input}\n\n{text}", messages=turn.messages + ids)
            )
        else:
            id, now = uuid.uuid4().hex, time.time()
            self._record(Turn(id=id, agent=self.name, input=text, messages=ids, started=now))

    def turn_ended(self, status: Ending, text: str) -> None:
        if self._turn:
            self._record(replace(self._turn, status=status, output=text, ended=time.time()))

    def program_ended(self) -> None:
        self._room.broker.withdraw_all(self.name, f"{self.name} is no longer running")
        self.warn("hooks", None)
        if not self._room.stopping:  # Else the turn stays open, and the next start finds it.
            self.turn_ended("interrupted", "")

    def keep_session(self, session: str | None) -> None:
        if session != self._agent.session:
            self._agent.session = session
            self._room.crew.remember()

    def warn(self, topic: str, text: str | None) -> None:
        self._room.warn(f"{self.name}:{topic}", text)

    def said(self, text: str) -> None:
        pass

    async def vet(self, tool: str, input: Json, cwd: str) -> Objection | None:
        return await self._room.gate.vet(self._agent, tool, input, cwd)

    async def ask(self, tool: str, input: Json, cwd: str, subagent: str | None = None) -> Decision:
        agent = self._agent
        agent.requests += 1
        agent.refresh()
        try:
            return await self._room.gate.ask(agent.name, tool, input, cwd, subagent)
        finally:
            agent.requests -= 1
            agent.refresh()

    def _record(self, turn: Turn) -> None:
        self._turn = turn if turn.status == "working" else None
        self._room.store.unawaited(self._room.store.save_turn(turn))
        self._room.events.emit(TurnChanged(turn))
