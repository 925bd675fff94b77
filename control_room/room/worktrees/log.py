"""Holds the end of a running job's output, for any number of readers."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from control_room.base.text import clean

_KEPT = 200_000
_LINES_QUOTED, _MOST_QUOTED = 40, 4000
_PAUSE = 0.1

Progress = Callable[[str], Awaitable[None]]


class Log:
    def __init__(self, on_write: Callable[[], None] = lambda: None) -> None:
        self.text = ""
        self._written = 0
        self._on_write = on_write
        self._more: set[asyncio.Event] = set()

    def write(self, text: str) -> None:
        self.text = (self.text + text)[-_KEPT:]
        self._written += len(text)
        for event in self._more:
            event.set()
        self._on_write()

    async def follow(self, job: asyncio.Future[Any], progress: Progress) -> None:
        """Pass on all that is written until a job ends. A slow reader misses some, and is told."""
        more, read = asyncio.Event(), 0
        self._more.add(more)
        job.add_done_callback(lambda _: more.set())
        try:
            while read < self._written or not job.done():
                if read == self._written:
                    await more.wait()
                more.clear()
                unread, read = self._written - read, self._written
                if unread:
                    gap = "\n[Some output is left out.]\n" if unread > len(self.text) else ""
                    await progress(gap + self.text[-unread:])
                    await asyncio.sleep(0 if job.done() else _PAUSE)
        finally:
            self._more.discard(more)


def ending(output: str) -> str:
    """Return as much of the end of an output as belongs in a message."""
    lines = clean(output[-2 * _MOST_QUOTED :]).rstrip().split("\n")
    return "\n".join(lines[-_LINES_QUOTED:])[-_MOST_QUOTED:]
