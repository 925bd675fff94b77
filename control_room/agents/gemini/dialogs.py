"""Carries out decisions in Gemini CLI's permission dialogs, which no hook can answer.

A dialog opens only once the hook that announces it has returned. We let those hooks return one at
a time, each while no dialog is open, so the next one to appear is the one that was announced. Its
text could not tell us that: in a small pane, the command is scrolled out of it.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from control_room.agents.gemini import screen
from control_room.agents.screen_waiter import ScreenWaiter
from control_room.base.background import Tasks
from control_room.terminal.pane import Pane

ALLOW_ONCE = b"1"
REFUSE = b"\x1b"
_TAKES_KEYS_AFTER = 0.1
_REDRAWS_WITHIN = 3.0


class Dialogs:
    """Lets permission dialogs open one at a time, and presses the key for each."""

    def __init__(
        self, pane: Pane, waiter: ScreenWaiter, tasks: Tasks, is_open: Callable[[], bool]
    ) -> None:
        self._pane = pane
        self._waiter = waiter
        self._tasks = tasks
        self._is_open = is_open
        self._one_at_a_time = asyncio.Lock()
        self.answering = False
        """Whether the dialog that is due or open will be closed by us."""

    async def admit(self, key: bytes | None, current: Callable[[], bool]) -> None:
        """Return when this dialog may open. It then gets the key, or is left to the person.

        `current` turns false when the dialog may never come, or another may come in its place.
        """
        await self._one_at_a_time.acquire()
        try:
            await self._waiter.until(lambda: not self._is_open())
        except asyncio.CancelledError:
            self._one_at_a_time.release()
            raise
        self.answering = key is not None
        self._tasks.start(self._answer(key, current))

    async def _answer(self, key: bytes | None, current: Callable[[], bool]) -> None:
        try:
            await self._waiter.until(lambda: self._is_open() or not current())
            if key:
                typed = self._pane.last_input
                await self._press(key, lambda: current() and self._pane.last_input == typed)
        finally:
            self.answering = False
            self._one_at_a_time.release()
        self._waiter.look_again()

    async def _press(self, key: bytes, ours: Callable[[], bool]) -> None:
        def settled() -> bool:
            return self._shows() or not ours()

        if not await self._waiter.until(settled, _REDRAWS_WITHIN):
            self.answering = False  # Another kind of dialog is in the way, and needs the person.
            self._waiter.look_again()
            await self._waiter.until(settled)
        await asyncio.sleep(_TAKES_KEYS_AFTER)
        await self._waiter.until(settled)
        if ours():
            self._pane.write(key)
            await self._waiter.until(lambda: not self._is_open(), _REDRAWS_WITHIN)

    def _shows(self) -> bool:
        return self._is_open() and screen.asks_permission(self._pane.text())
