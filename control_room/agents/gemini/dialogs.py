"""Carries out decisions in Gemini CLI's permission dialogs, which no hook can answer.

A dialog opens only once the hook that announces it has returned. We let those hooks return one at
a time, each while no dialog is open, so the next dialog to appear is the one that was announced.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from control_room.agents.gemini import screen
from control_room.agents.watch import Watch
from control_room.tasks import Tasks
from control_room.terminal.pane import Pane

ALLOW_ONCE = b"1"
REFUSE = b"\x1b"
_OPENS_WITHIN = 10.0
_TAKES_KEYS_AFTER = 0.1


class Dialogs:
    def __init__(self, pane: Pane, watch: Watch, tasks: Tasks, is_open: Callable[[], bool]) -> None:
        self._pane = pane
        self._watch = watch
        self._tasks = tasks
        self._is_open = is_open
        self._turn = asyncio.Lock()
        self.answering = False
        """Whether the dialog that is due or open will be closed by us."""

    async def admit(self, key: bytes | None, landmark: str, wanted: Callable[[], bool]) -> None:
        """Return when this dialog may open. It then gets the key, or is left to the person."""
        await self._turn.acquire()
        try:
            await self._watch.until(lambda: not self._is_open())
        except asyncio.CancelledError:
            self._turn.release()
            raise
        self.answering = key is not None
        self._tasks.start(self._attend(key, screen.letters(landmark)[:8], wanted))

    async def _attend(self, key: bytes | None, landmark: str, wanted: Callable[[], bool]) -> None:
        try:
            await self._watch.until(lambda: self._is_open() or not wanted(), _OPENS_WITHIN)
            typed = self._pane.last_input
            if key and await self._watch.until(lambda: self._shows(landmark) or not wanted(), 2):
                await asyncio.sleep(_TAKES_KEYS_AFTER)
                if wanted() and self._shows(landmark) and self._pane.last_input == typed:
                    self._pane.write(key)
                    await self._watch.until(lambda: not self._is_open(), _OPENS_WITHIN)
        finally:
            self.answering = False
            self._turn.release()
        self._watch.look_again()

    def _shows(self, landmark: str) -> bool:
        shown = screen.tool_dialog(self._pane.text()) if self._is_open() else None
        return shown is not None and landmark in shown
