"""Waiting for a pane to show something, woken by its readings instead of by a timer."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable


class Watch:
    def __init__(self, look_again: Callable[[], None]) -> None:
        self.look_again = look_again
        self._next = asyncio.Event()

    def saw_change(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    async def until(self, holds: Callable[[], object], timeout: float | None = None) -> bool:
        """Whether the condition came to hold in time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not holds():
                    await self._next.wait()
        return bool(holds())
