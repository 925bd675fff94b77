"""Connects one agent to the rest of the room: its messages, turns and requests."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.profile import DRAFT, Ending, Objection
from control_room.config.profiles import BUILT_IN
from control_room.model import Decision, Json, Message, Turn
from control_room.model.events import TurnEvent
from control_room.model.turns import Measure
from control_room.relay import envelope, inline
from control_room.relay.draft import Draft
from control_room.room.team import headless_replies

if TYPE_CHECKING:
    from control_room.compose import Room

_ONE_LINE = 3500
"""Without bracketed paste a prompt is one line, and a terminal cuts lines at 4096 bytes."""


class AgentHost:
    """To the relay it is the recipient; to the agent's profile it is the room."""

    def __init__(self, room: Room, agent: Agent) -> None:
        self._room = room
        self._agent = agent
        self.meter = room.purse.meter(agent.name)
        self._turn: Turn | None = None
        self._taken: list[Message] = []
        """The messages of the latest prompt."""
        self._closing: asyncio.Task[None] | None = None
        self.follow_settings()
        self._in_order = asyncio.Lock()
        self._read_at = self._prompted_at = 0.0

    def follow_settings(self) -> None:
        self._inline = inline.Reader() if self._agent.settings.inline else None

    # For the relay

    @property
    def name(self) -> str:
        return self._agent.name

    @property
    def capacity(self) -> int:
        if self._agent.settings.headless:
            return 0  # One message to a turn.
        return envelope.LONGEST_BODY if self._agent.pane.bracketed_paste else _ONE_LINE

    async def prepare(self, batch: Sequence[Message]) -> None:
        def write(message: Message) -> None:
            self._room.paths.long_messages.mkdir(parents=True, exist_ok=True)
            path = envelope.file_for(message, self._room.paths.long_messages)
            path.write_text(message.body + "\n", encoding="utf-8")

        for message in filter(envelope.is_long, batch):
            await asyncio.to_thread(write, message)
        agent = self._agent
        if agent.settings.headless and self._closing:
            await asyncio.wait([self._closing])  # What the last turn sent is not the next one's.
        if agent.settings.headless and self._resumes and agent.session is None:
            recalled = await self._room.journal.recall(_channel(batch) or self.name, self.name)
            self.keep_session(recalled)

    def obstacle(self) -> str | None:
        return self._agent.look().obstacle

    def obstacle_to_enter(self) -> str | None:
        """A CLI that takes messages by its own way in names no obstacle over a draft."""
        agent, reading = self._agent, self._agent.look()
        if reading.obstacle or reading.state != "idle":
            return reading.obstacle or "is working"
        typed = (
            agent.cli in BUILT_IN
            and agent.pane.running
            and agent.pane.last_input > self._prompted_at
        )
        return DRAFT if typed else None

    async def hand_over(self, batch: Sequence[Message]) -> None:
        if profile := self._agent.profile:
            text = envelope.render(batch, self._room.paths.long_messages)
            if self._inline:
                self._read_screen()
                self._inline.typed(text)
            await profile.hand_over(text)

    # For the agent

    def reading_changed(self) -> None:
        agent = self._agent
        if agent.state in ("idle", "unknown") and agent.detail not in ("draft", "typing"):
            self._read_screen()
        self._room.relay.poke(self.name)

    def exited(self) -> None:
        self._read_screen()
        self._room.tasks.start(self._after_exit())

    # For the profile

    @property
    def session(self) -> str | None:
        return self._agent.session if self._resumes else None

    @property
    def _resumes(self) -> bool:
        return self._agent.settings.mode == "single-threaded"

    def prompted(self, text: str) -> None:
        self.warn("session", None)
        self._prompted_at = time.monotonic()
        self._taken = taken = self._room.relay.handed(self.name, envelope.ids_in(text))
        ids = tuple(m.id for m in taken)
        if turn := self._turn:  # A prompt that is given mid-turn joins that turn.
            turn = replace(turn, input=f"{turn.input}\n\n{text}", messages=turn.messages + ids)
        else:
            turn = Turn(
                id=uuid.uuid4().hex,
                agent=self.name,
                input=text,
                messages=ids,
                started=time.time(),
                channel=_channel(taken),
                mode=self._agent.settings.mode,
                session=self.session,
            )
        self._room.relay.receipt(self.name, taken, turn)
        self._record(turn)

    def refused(self, text: str, reason: str) -> None:
        labels = envelope.ids_in(text)
        lost = [message for message in self._taken if envelope.label(message) in labels]
        self._taken = [message for message in self._taken if message not in lost]
        self._room.relay.fail(lost, reason)

    def turn_event(self, data: Json) -> None:
        if self._turn:
            self._room.events.emit(TurnEvent(self.name, self._turn.channel or self.name, data))

    def turn_ended(self, status: Ending, text: str, measure: Measure | None = None) -> None:
        if self._turn:
            turn = replace(self._turn, status=status, output=text, ended=time.time())
            self._record(turn, measure)
            if self._inline and self._agent.cli in BUILT_IN:
                self._obey(self._inline.concluded(text))
            owed = self._taken if self._agent.settings.headless else []
            if owed or self._agent.spawner or self._room.relay.awaits.unanswered(self.name):
                self._read_screen()
                self._closing = self._room.tasks.start(self._after_turn(turn, owed))

    def program_ended(self) -> None:
        self._room.broker.withdraw_all(self.name, f"{self.name} is no longer running")
        self.warn("hooks", None)
        if not self._room.stopping:  # Else the turn stays open, and the next start finds it.
            self.turn_ended("interrupted", "", self.meter.take_soon)

    def keep_session(self, session: str | None) -> None:
        if self._turn and self._turn.mode == "multi-threaded":
            self._turn = replace(self._turn, session=session)
        elif session != self._agent.session:
            self._agent.session = session
            self._room.crew.remember()
            if session is None:
                self._room.journal.clear_session(self.name)
                self._room.tasks.start(self._room.intake.offer_notes(self.name))

    def warn(self, topic: str, text: str | None) -> None:
        self._room.warn(f"{self.name}:{topic}", text)

    def said(self, text: str) -> None:
        if self._inline:
            self._obey(self._inline.said(text))

    async def vet(self, tool: str, input: Json, cwd: str) -> Objection | None:
        await self._room.purse.clearance(self._agent)
        return await self._room.gate.vet(self._agent, tool, input, cwd)

    async def ask(self, tool: str, input: Json, cwd: str, subagent: str | None = None) -> Decision:
        agent = self._agent
        if agent.over_budget:
            await self._room.purse.clearance(agent)
        agent.requests += 1
        agent.refresh()
        try:
            return await self._room.gate.ask(agent.name, tool, input, cwd, subagent)
        finally:
            agent.requests -= 1
            agent.refresh()

    def _record(self, turn: Turn, measure: Measure | None = None) -> None:
        if turn.mode == "single-threaded":
            turn = replace(turn, session=self._agent.session)
        self._turn = turn if turn.status == "working" else None
        self._room.journal.record(turn, measure)

    # Inline commands

    def _read_screen(self) -> None:
        """Only for a program whose profile has no clean text to give."""
        pane = self._agent.pane
        if self._inline and self._agent.cli not in BUILT_IN and pane.last_output != self._read_at:
            self._read_at, text = pane.last_output, pane.text(history=True)
            if pane.cursor[0] and text.endswith(pane.line(pane.cursor[1]).strip() or "\n"):
                text = text.rpartition("\n")[0]  # The cursor's line may not be finished.
            self._obey(self._inline.shown(text))

    def _obey(self, found: Sequence[inline.Found]) -> None:
        async def obey() -> None:
            intake = self._room.intake
            async with self._in_order:
                for command, raw in found:
                    source = f"inline:{uuid.uuid4().hex}"
                    await self._room.store.insist(
                        partial(intake.carry_out, self.name, command, source, raw, can_wait=False)
                    )

        if found:
            self._room.tasks.start(obey())

    # What silence means

    async def heard_out(self) -> None:
        """A reply that was written in the last instant must not be taken for none."""
        async with self._in_order:
            await self._room.outboxes.drain(self.name)

    async def _after_exit(self) -> None:
        await self.heard_out()
        self._room.delegation.exited(self._agent)

    async def _after_turn(self, turn: Turn, owed: Sequence[Message]) -> None:
        await self.heard_out()
        relay = self._room.relay
        for question in relay.awaits.unanswered(self.name):
            if question.id in turn.messages and turn.status == "ok" and turn.output.strip():
                draft = Draft(
                    self.name, question.sender, turn.output, question.thread, reply_to=question.id
                )
                await relay.send_or_bounce(draft)
        for message in owed:
            await headless_replies.answer(self._room, turn, message)
        self._room.delegation.turn_ended(self._agent, turn)


def _channel(batch: Sequence[Message]) -> str | None:
    """That of the message that woke the agent."""
    return next((message.channel for message in batch if not message.quiet), None)
