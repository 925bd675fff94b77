"""Writes to a terminal without ever waiting for it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable


class NonBlockingWriter:
    """Writes to a non-blocking descriptor, and keeps what it cannot take until it can."""

    def __init__(self, fd: int) -> None:
        self.on_drained: Callable[[], None] = lambda: None
        self._fd = fd
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()
        self._in_use = False

    @property
    def backlog(self) -> int:
        """The number of bytes that are still to be written."""
        return len(self._unsent)

    def write(self, data: bytes) -> None:
        if not self._in_use:
            return
        if not self._unsent:
            data = data[self._send(data) :]
            if data:
                self._loop.add_writer(self._fd, self._flush)
        self._unsent += data

    def _stop_io(self) -> None:
        """Stop reading and writing, and drop what is unsent."""
        self._in_use = False
        self._loop.remove_reader(self._fd)
        self._loop.remove_writer(self._fd)
        self._unsent.clear()

    def _send(self, data: bytes | bytearray) -> int:
        try:
            return os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)  # It has hung up, which the next read reports.

    def _flush(self) -> None:
        del self._unsent[: self._send(self._unsent)]
        if not self._unsent:
            self._loop.remove_writer(self._fd)
            self.on_drained()
