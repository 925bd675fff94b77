"""Carries out the `->relay:` commands in what one agent says or shows, if it has `inline: true`."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Sequence
from functools import partial

from control_room.agents.agent import Agent
from control_room.base.background import Tasks
from control_room.relay import inline
from control_room.relay.outbox import CommandHandler
from control_room.relay.outboxes import Outboxes
from control_room.store.store import Store


class InlineCommands:
    def __init__(
        self, agent: Agent, handler: CommandHandler, outboxes: Outboxes, store: Store, tasks: Tasks
    ) -> None:
        self._agent = agent
        self._handler = handler
        self._outboxes = outboxes
        self._store = store
        self._tasks = tasks
        self._in_order = asyncio.Lock()
        self._read_at = 0.0
        self.follow_settings()

    def follow_settings(self) -> None:
        self._reader = inline.Reader() if self._agent.settings.inline else None

    def typed(self, text: str) -> None:
        """Note a prompt that the room is about to type, so that its echo is not carried out."""
        if self._reader:
            self.read_screen()
            self._reader.typed(text)

    def said(self, text: str) -> None:
        """Carry out the commands in a piece of the model's text."""
        if self._reader:
            self._carry_out(self._reader.said(text))

    def concluded(self, text: str) -> None:
        """Carry out the commands in a turn's final text that `said` has not had."""
        if self._reader and self._agent.reports_text:
            self._carry_out(self._reader.concluded(text))

    def read_screen(self) -> None:
        """Carry out new commands on the screen of a program that gives no clean text."""
        pane = self._agent.pane
        if self._reader and not self._agent.reports_text and pane.last_output != self._read_at:
            self._read_at, text = pane.last_output, pane.text(history=True)
            if pane.cursor[0] and text.endswith(pane.line(pane.cursor[1]).strip() or "\n"):
                text = text.rpartition("\n")[0]  # The cursor's line may not be finished.
            self._carry_out(self._reader.shown(text))

    async def drain(self) -> None:
        """Finish the inline commands found so far, then send the agent's outbox files."""
        async with self._in_order:
            await self._outboxes.drain(self._agent.name)

    def _carry_out(self, found: Sequence[inline.Found]) -> None:
        async def in_order() -> None:
            carry_out = partial(self._handler.carry_out, self._agent.name, can_wait=False)
            async with self._in_order:
                for command, raw in found:
                    source = f"inline:{uuid.uuid4().hex}"
                    await self._store.retry_until_stored(partial(carry_out, command, source, raw))

        if found:
            self._tasks.start(in_order())
