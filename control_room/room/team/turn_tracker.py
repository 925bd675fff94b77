"""Follows one agent's turns: the messages that start each, its conversation, and its end."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Sequence

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.profile import Ending
from control_room.base.background import Tasks
from control_room.model import Json, Message, Turn
from control_room.model.turns import Measure
from control_room.relay import envelope
from control_room.relay.relay import Relay
from control_room.room.history.turns import TurnHistory
from control_room.room.team.inline_commands import InlineCommands
from control_room.room.team.notes import ContinuityNotes
from control_room.room.team.outcomes import TurnOutcomes
from control_room.room.team.saved import SavedTeam


class TurnTracker:
    def __init__(
        self,
        agent: Agent,
        inline: InlineCommands,
        relay: Relay,
        turns: TurnHistory,
        saved: SavedTeam,
        notes: ContinuityNotes,
        outcomes: TurnOutcomes,
        tasks: Tasks,
    ) -> None:
        self.prompted_at = 0.0
        """When the program last took a prompt, on the monotonic clock."""
        self._agent = agent
        self._inline = inline
        self._relay = relay
        self._turns = turns
        self._saved = saved
        self._notes = notes
        self._outcomes = outcomes
        self._tasks = tasks
        self._turn: Turn | None = None
        self._taken: list[Message] = []
        """The messages of the latest prompt."""
        self._passing_on: asyncio.Task[None] | None = None

    @property
    def session(self) -> str | None:
        """The conversation that a turn starting now would resume."""
        return self._agent.session if self._resumes else None

    @property
    def _resumes(self) -> bool:
        return self._agent.settings.mode == "single-threaded"

    async def prepare_headless(self, batch: Sequence[Message]) -> None:
        """Wait for the last turn's replies, and look up a conversation that a transport keeps."""
        name = self._agent.name
        if self._passing_on:
            await asyncio.wait([self._passing_on])
        if self._resumes and self._agent.session is None:
            self.keep_session(await self._turns.recall(_channel(batch) or name, name))

    def prompted(self, text: str) -> str:
        """Start a turn with this prompt or add it to the open one, and return the turn's id.

        The messages in the prompt get their receipts.
        """
        name = self._agent.name
        self.prompted_at = time.monotonic()
        self._taken = taken = self._relay.awaiting_receipt(name, envelope.ids_in(text))
        ids = tuple(message.id for message in taken)
        if turn := self._turn:
            turn = replace(turn, input=f"{turn.input}\n\n{text}", messages=turn.messages + ids)
        else:
            turn = Turn(
                id=uuid.uuid4().hex,
                agent=name,
                input=text,
                messages=ids,
                started=time.time(),
                channel=_channel(taken),
                mode=self._agent.settings.mode,
                session=self.session,
            )
        self._relay.receipt(name, taken, turn)
        self._record(turn)
        return turn.id

    def refused(self, text: str, reason: str) -> None:
        """Fail the messages of a prompt that the program took, but kept from its model."""
        labels = envelope.ids_in(text)
        lost = [message for message in self._taken if envelope.label(message) in labels]
        self._taken = [message for message in self._taken if message not in lost]
        self._relay.fail(lost, reason)

    def step(self, data: Json) -> None:
        """Announce one step of the open headless turn."""
        if self._turn:
            self._turns.announce_step(self._turn, data)

    def end(self, status: Ending, text: str, measure: Measure | None) -> None:
        """Record the end of the open turn, and pass its outcome to whoever waits for it."""
        if self._turn is None:
            return
        turn = replace(self._turn, status=status, output=text, ended=time.time())
        self._record(turn, measure)
        self._inline.concluded(text)
        owed = self._taken if self._agent.settings.headless else []
        if owed or self._outcomes.is_awaited(self._agent):
            self._inline.read_screen()
            self._passing_on = self._tasks.start(self._pass_on(turn, owed))

    def exited(self) -> None:
        """Send the last words of a program that has ended, then tell its spawner."""

        async def report() -> None:
            await self._inline.drain()
            self._outcomes.exited(self._agent)

        self._inline.read_screen()
        self._tasks.start(report())

    def keep_session(self, session: str | None) -> None:
        """Store the conversation to resume. With None, the agent is sent its saved notes."""
        if self._turn and self._turn.mode == "multi-threaded":
            self._turn = replace(self._turn, session=session)
        elif session != self._agent.session:
            self._saved.set_session(self._agent, session)
            if session is None:
                self._tasks.start(self._notes.offer(self._agent.name))

    def _record(self, turn: Turn, measure: Measure | None = None) -> None:
        if turn.mode == "single-threaded":
            turn = replace(turn, session=self._agent.session)
        self._turn = turn if turn.status == "working" else None
        self._turns.record(turn, measure)

    async def _pass_on(self, turn: Turn, owed: Sequence[Message]) -> None:
        await self._inline.drain()
        await self._outcomes.pass_on(self._agent, turn, owed)


def _channel(batch: Sequence[Message]) -> str | None:
    """Return the channel of the message that woke the agent."""
    return next((message.channel for message in batch if not message.quiet), None)
