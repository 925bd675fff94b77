"""Runs a program to its end or its time limit, passing on its output, and leaves no process."""

from __future__ import annotations

import asyncio
import codecs
from collections.abc import Callable
from pathlib import Path

from control_room.terminal import piped
from control_room.terminal.processes import ProcessTree

_LAST_OUTPUT_WITHIN = 2.0


class _Output(asyncio.Protocol):
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.ended = asyncio.get_running_loop().create_future()
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def data_received(self, data: bytes) -> None:
        self._on_text(self._decoder.decode(data))

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set_result(None)


async def run_logged(
    argv: list[str], env: dict[str, str], cwd: Path, seconds: float, on_text: Callable[[str], None]
) -> int | None:
    """Return the exit status, or None if time ran out. Raises OSError if it cannot start."""
    tree, output = ProcessTree(), _Output(on_text)
    joined = ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", *argv]
    process, stderr = await tree.start(lambda: piped.spawn(joined, env, cwd, "", tree))
    finished = piped.Piped(process, stderr, tree).finished
    try:
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_read_pipe(lambda: output, process.stdout)
        in_time, _ = await asyncio.wait([finished], timeout=seconds)
    finally:
        await asyncio.shield(tree.end(None if finished.done() else process.pid))
    await asyncio.wait([output.ended], timeout=_LAST_OUTPUT_WITHIN)
    transport.close()
    return finished.result() if in_time else None
