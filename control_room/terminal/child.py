"""Runs a program on a pseudo-terminal, and reads and writes it without blocking the loop."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import fcntl
import os
import shutil
import signal
import struct
import termios
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import ClassVar

from ptyprocess import PtyProcess

from control_room.base import system
from control_room.terminal import foreground
from control_room.terminal.processes import ProcessTree
from control_room.terminal.writer import NonBlockingWriter

_READ_SIZE = 1 << 16
# A descendant may keep writing after the root has gone, so the last read needs an end.
_MAX_OUTPUT_AFTER_EXIT = 1 << 18
_ECHO_TIME = 0.002
"""After a key, the other programs' output waits this many seconds, so that its echo comes first."""
_IUTF8 = 0x4000
_RESETTABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}


class Child(NonBlockingWriter):
    """Reads and writes one running program's terminal, and reports its exit."""

    _last_key: ClassVar[tuple[int, float]] = (0, 0.0)
    """The process that got the operator's last key, and until when the others wait."""

    def __init__(
        self,
        process: PtyProcess,
        tree: ProcessTree,
        on_data: Callable[[bytes], None],
        on_exit: Callable[[int], None],
    ) -> None:
        super().__init__(process.fd)
        self.pid: int = process.pid
        self._process = process
        self._on_data = on_data
        self._on_exit = on_exit
        self._in_use = True
        self._loop.add_reader(self._fd, self._read_in_turn)
        self.finished = asyncio.create_task(self._finish(tree.watch(self.pid)))

    @property
    def line_mode(self) -> bool:
        with contextlib.suppress(termios.error):
            return bool(termios.tcgetattr(self._fd)[3] & termios.ICANON)
        return False

    def programs(self) -> list[foreground.Program]:
        return foreground.programs(self._fd, self.pid) if self._in_use else []

    def resize(self, cols: int, rows: int, cell_pixels: tuple[int, int]) -> None:
        width, height = min(cols * cell_pixels[0], 0xFFFF), min(rows * cell_pixels[1], 0xFFFF)
        with contextlib.suppress(OSError):
            fcntl.ioctl(self._fd, termios.TIOCSWINSZ, struct.pack("4H", rows, cols, width, height))

    def expect_echo(self) -> None:
        """Have the other programs' output wait a moment, since this one has just got a key."""
        Child._last_key = self.pid, self._loop.time() + _ECHO_TIME

    def _read_in_turn(self) -> None:
        pid, until = Child._last_key
        if pid != self.pid and self._loop.time() < until:
            self._loop.remove_reader(self._fd)
            self._loop.call_at(until, self._resume_reading)
        else:
            self._read()

    def _resume_reading(self) -> None:
        if self._in_use:
            self._loop.add_reader(self._fd, self._read_in_turn)
            self._read()  # Whatever keys have come since, so that no program waits for ever.

    def _read(self) -> int:
        """Read once only, so that a flood in one pane cannot keep the loop from the others."""
        try:
            data = os.read(self._fd, _READ_SIZE)
        except BlockingIOError:
            return 0
        except OSError:
            data = b""
        if data:
            self._on_data(data)
        else:
            self._stop_io()
        return len(data)

    async def _finish(self, exit: Awaitable[int]) -> None:
        try:
            status = await exit
            left = _MAX_OUTPUT_AFTER_EXIT
            while left > 0 and (count := self._read()):
                left -= count
        finally:
            self._stop_io()
            # ptyprocess's own close() sleeps, and waits for the process a second time.
            self._process.fileobj.close()
            self._process.closed = True
        self._on_exit(status)


def spawn(
    argv: list[str], env: dict[str, str], cwd: Path, size: tuple[int, int], tree: ProcessTree
) -> PtyProcess:
    """Start a program on a new terminal. This blocks until it has been loaded."""
    if not cwd.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "No such folder", str(cwd))
    program = locate(argv[0], env, cwd)
    env = env | tree.environment
    # Anything but an OSError from exec would escape inside the child, a copy of the room.
    words = [os.fsencode(word) for word in (*argv, *env, *env.values())]
    if any(b"\0" in word for word in words) or any(not name or "=" in name for name in env):
        raise OSError(errno.EINVAL, "Invalid character in the command or its environment")

    def prepare() -> None:
        for number in _RESETTABLE:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        attributes = termios.tcgetattr(0)
        attributes[0] |= _IUTF8
        termios.tcsetattr(0, termios.TCSANOW, attributes)
        system.keep_last_output()
        os.chdir(cwd)
        tree.join()

    process = PtyProcess.spawn(
        [program, *argv[1:]], env=env, preexec_fn=prepare, dimensions=size[::-1]
    )
    os.set_blocking(process.fd, False)
    os.set_inheritable(process.fd, False)
    return process


def locate(name: str, env: dict[str, str], cwd: Path) -> str:
    """Return the path of a program, as the child would find it. Raises OSError if it cannot."""
    if os.sep in name:
        found = shutil.which(cwd.absolute() / name)
        if not found and (cwd / name).exists():
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
    else:
        folders = (str(cwd.absolute() / folder) for folder in os.get_exec_path(env))
        found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    return str(found)
