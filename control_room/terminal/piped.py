"""Runs a program with no terminal: its output is read in lines."""

from __future__ import annotations

import asyncio
import errno
import os
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable
from pathlib import Path
from typing import IO

from control_room.terminal.child import locate
from control_room.terminal.processes import ProcessTree

_LONGEST_LINE = 32 << 20
_MAX_STDERR = 4000


class Piped:
    """Reads one running program's output, and reports its exit."""

    def __init__(
        self, process: subprocess.Popen[bytes], stderr: IO[bytes], tree: ProcessTree
    ) -> None:
        self._process = process
        self._stderr = stderr
        self.stderr_tail = ""
        """The end of its standard error, once it has exited."""
        self.finished = asyncio.create_task(self._finish(tree.watch(process.pid)))
        """Gives the exit status, or minus the signal."""

    async def lines(self) -> AsyncIterator[bytes]:
        reader = asyncio.StreamReader(_LONGEST_LINE)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self._process.stdout
        )
        try:
            while not reader.at_eof():
                try:
                    yield await reader.readline()
                except ValueError:
                    continue  # It was too long, and has been dropped.
                await asyncio.sleep(0)  # Lines that are already here must not hog the loop.
        finally:
            transport.close()

    async def open_input(self) -> asyncio.WriteTransport:
        """Return the standard input of a program that was started without any. Close it later."""
        transport, _ = await asyncio.get_running_loop().connect_write_pipe(
            asyncio.Protocol, self._process.stdin
        )
        return transport

    async def _finish(self, exit: Awaitable[int]) -> int:
        status = self._process.returncode = await exit  # Or Popen would wait for it again.
        self.stderr_tail = await asyncio.to_thread(self._read_stderr_tail)
        return status

    def _read_stderr_tail(self) -> str:
        with self._stderr as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _MAX_STDERR))
            return file.read().decode(errors="replace")


def spawn(
    argv: list[str], env: dict[str, str], cwd: Path, input: str | None, tree: ProcessTree
) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
    """Start a program, blocking until it is loaded.

    Files stand in for two of the pipes, so that neither can fill up. With no `input`, standard
    input is a pipe.
    """
    program = locate(argv[0], env, cwd)
    stderr = tempfile.TemporaryFile()  # noqa: SIM115 (Piped closes it)
    with tempfile.TemporaryFile() as stdin:
        stdin.write((input or "").encode())
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                [program, *argv[1:]], env=env | tree.environment, cwd=cwd,
                stdin=subprocess.PIPE if input is None else stdin,
                stdout=subprocess.PIPE, stderr=stderr,
                start_new_session=True, preexec_fn=tree.join,
            )  # fmt: skip
        except ValueError as error:
            raise OSError(errno.EINVAL, f"Invalid command or environment: {error}") from None
    return process, stderr
