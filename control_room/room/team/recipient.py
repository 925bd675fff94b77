"""Gives the relay's messages to one agent's program."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import aiofiles
import aiofiles.os

from control_room.agents.agent import Agent
from control_room.agents.profile import DRAFT
from control_room.model import Message
from control_room.relay import envelope
from control_room.room.team.inline_commands import InlineCommands
from control_room.room.team.turn_tracker import TurnTracker
from control_room.room.worktrees.turn_checkpoints import TurnCheckpoints

_ONE_LINE = 3500
"""Without bracketed paste a prompt is one line, and a terminal cuts lines at 4096 bytes."""


class AgentRecipient:
    """An agent as the relay's `Recipient`. Long messages go as files in `long_messages`."""

    def __init__(
        self,
        agent: Agent,
        inline: InlineCommands,
        turn: TurnTracker,
        checkpoints: TurnCheckpoints,
        long_messages: Path,
    ) -> None:
        self._agent = agent
        self._inline = inline
        self._turn = turn
        self._checkpoints = checkpoints
        self._long_messages = long_messages

    @property
    def name(self) -> str:
        return self._agent.name

    @property
    def capacity(self) -> int:
        if self._agent.settings.headless:
            return 0  # One message to a turn.
        return envelope.LONGEST_BODY if self._agent.pane.bracketed_paste else _ONE_LINE

    async def prepare(self, batch: Sequence[Message]) -> None:
        for message in filter(envelope.is_long, batch):
            await aiofiles.os.makedirs(self._long_messages, exist_ok=True)
            path = envelope.file_for(message, self._long_messages)
            async with aiofiles.open(path, "w", encoding="utf-8") as file:
                await file.write(message.body + "\n")
        if self._agent.settings.headless:
            await self._turn.prepare_headless(batch)
        await self._checkpoints.before_mail(batch)

    def obstacle(self) -> str | None:
        return self._agent.look().obstacle

    def obstacle_to_enter(self) -> str | None:
        """Return why a bare Enter may not be typed now, or None if it may.

        A CLI that takes messages without typing reports no draft, so recent keys count as one.
        """
        agent, reading = self._agent, self._agent.look()
        if reading.obstacle or reading.state != "idle":
            return reading.obstacle or "is working"
        typed = agent.pane.running and agent.pane.last_input > self._turn.prompted_at
        return DRAFT if typed and agent.profile and agent.profile.may_hide_draft else None

    async def hand_over(self, batch: Sequence[Message]) -> None:
        if profile := self._agent.profile:
            text = envelope.render(batch, self._long_messages)
            self._inline.typed(text)
            await profile.hand_over(text)
