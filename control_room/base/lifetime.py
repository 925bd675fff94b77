"""Tells every part whether the room has been asked to stop."""

from __future__ import annotations

import asyncio


class Lifetime:
    def __init__(self) -> None:
        self._stop = asyncio.Event()

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    def stop(self) -> None:
        """Ask the room to end, with every process in it."""
        self._stop.set()

    async def wait_for_stop(self) -> None:
        await self._stop.wait()
