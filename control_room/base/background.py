"""Runs background tasks: keeps them alive, logs their failures, and ends them together."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

log = logging.getLogger(__name__)
T = TypeVar("T")

Warn = Callable[[str, str | None], None]
"""Shows the operator a problem under a topic, or with None ends that topic's warning."""

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
_RECOVERED_AFTER = 60.0


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def supervise(
        self, job: str, loop: Callable[[], Awaitable[None]], warn: Warn
    ) -> asyncio.Task[None]:
        """Run an endless loop. If it raises, warn, wait, and run it again.

        `job` names it for the operator, as in "Delivery to Bob".
        """
        return self.start(_restart_on_failure(job, loop, warn))

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def close(self) -> None:
        self.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed", exc_info=error)


async def _restart_on_failure(job: str, loop: Callable[[], Awaitable[None]], warn: Warn) -> None:
    pause = FIRST_PAUSE
    recovery: asyncio.TimerHandle | None = None

    def recovered() -> None:
        nonlocal pause
        pause = FIRST_PAUSE
        warn(job, None)

    try:
        while True:
            try:
                return await loop()
            except Exception as error:
                log.exception("%s failed", job)
                warn(job, f"{job} hit a bug ({error!r}) and was started again. See the room's log.")
            if recovery:
                recovery.cancel()
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
            recovery = asyncio.get_running_loop().call_later(_RECOVERED_AFTER, recovered)
    finally:
        if recovery:
            recovery.cancel()
        warn(job, None)


class Wakeup:
    """Wakes one waiter. A `wake` that comes while nobody waits is kept for the next wait."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def wake(self) -> None:
        self._rung.set()

    async def wait(self, timeout: float | None = None) -> bool:
        """Wait for a `wake`, and return whether it came before the time was up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._rung.wait()
        rung = self._rung.is_set()
        self._rung.clear()
        return rung
