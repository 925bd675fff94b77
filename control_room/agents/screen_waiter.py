"""Waits for a pane to show something, without polling."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable


class ScreenWaiter:
    """Tests a condition again each time that the agent's status is read."""

    def __init__(self, look_again: Callable[[], None]) -> None:
        self.look_again = look_again
        self._next = asyncio.Event()

    def saw_change(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    async def until(self, holds: Callable[[], object], timeout: float | None = None) -> bool:
        """Wait for a condition. Return False if it did not come to hold in time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not holds():
                    await self._next.wait()
        return bool(holds())
