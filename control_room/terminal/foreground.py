"""Lists the programs that may get what is typed into a terminal."""

from __future__ import annotations

import contextlib
import os

import psutil
from msgspec import Struct

from control_room.base import system

_MOST_PROCESSES = 200


class Program(Struct, frozen=True):
    argv: list[str]
    executable: str
    """The file that it runs, with links resolved. Empty if the system does not tell."""
    in_front: bool
    """Whether it is in the terminal's foreground job. If not, that job started it."""
    reads_terminal: bool
    """Whether its input is a terminal, this one or another, on which it is in the foreground."""


def programs(terminal: int, root: int) -> list[Program]:
    """Return the foreground job of a terminal whose first process is `root`, and its offspring."""
    try:
        job = os.tcgetpgrp(terminal)
    except OSError:
        return []
    found = []
    pending = [(root, False)]
    for _ in range(_MOST_PROCESSES):
        if not pending:
            break
        pid, from_job = pending.pop(0)
        with contextlib.suppress(psutil.Error, OSError):  # It has just ended.
            in_front = os.getpgid(pid) == job
            pending += [(child, from_job or in_front) for child in system.children_of(pid)]
            if in_front or from_job:
                process = psutil.Process(pid)
                if argv := process.cmdline():
                    reads = system.reads_terminal(pid)
                    found.append(Program(argv, _executable(process), in_front, reads))
    return found


def _executable(process: psutil.Process) -> str:
    try:
        return process.exe()
    except psutil.AccessDenied:
        return ""
