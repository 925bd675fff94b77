"""Finds, watches and ends processes.

A process can leave its session, lose its parent and clear its environment, so none of those says
for certain which pane started it. Where the system allows, each pane gives its processes a mark
that they keep through all three. Elsewhere the session and the environment are the best there is.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
import os
import signal
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import psutil

from control_room.base import system

T = TypeVar("T")

_GRACE = 2.0
"""Seconds that a process has to end by itself before it is killed."""
_PANE_VARIABLE = "CONTROL_ROOM_PANE"
_MARKS = range(1 << 61, 1 << 62)
_KILL_ROUNDS = 20
_UNCLAIMED = 5.0
"""Seconds after which a dead child that nobody has waited for is taken to be an orphan."""


class ProcessTree:
    """Tracks every process that one pane has started, wherever it has gone since."""

    def __init__(self) -> None:
        self._mark = _MARKS[int.from_bytes(os.urandom(7))]
        self.environment = {} if system.CAN_MARK else {_PANE_VARIABLE: str(self._mark)}
        self._sessions: dict[int, float] = {}
        """When each session's root ended. After that, another process may get its number."""

    async def start(self, spawn: Callable[[], T]) -> T:
        """Run a blocking call that makes a root. Pass that to `watch` before the next await."""
        _reaper.starting += 1
        try:
            return await asyncio.to_thread(spawn)
        finally:
            _reaper.starting -= 1

    def join(self) -> None:
        """Make the calling process, a session's leader about to exec, a root of this tree."""
        system.adopt_orphans()
        if system.CAN_MARK:
            system.set_mark(self._mark)

    def watch(self, root: int) -> asyncio.Task[int]:
        """Return a task that gives a root's exit status, or minus the signal."""
        _reaper.roots.add(root)
        self._sessions[root] = math.inf
        return asyncio.create_task(self._collect(root))

    def includes(self, pid: int) -> bool:
        if system.CAN_MARK:
            return system.mark_of(pid) == self._mark
        # macOS hides the environment of its own programs, such as sh and sleep.
        return self._in_session(pid) or _has_variable(pid, _PANE_VARIABLE, str(self._mark))

    async def end(self, root: int | None) -> None:
        await _end(lambda pid: pid == root or self.includes(pid))

    async def _collect(self, root: int) -> int:
        try:
            await _exited(root)
            # On macOS a process stays in its exit until the loop has read its last output.
            _, status = await asyncio.to_thread(os.waitpid, root, 0)
        finally:
            _reaper.roots.discard(root)
            self._sessions[root] = time.time()
        return os.waitstatus_to_exitcode(status)

    def _in_session(self, pid: int) -> bool:
        try:
            ended = self._sessions.get(os.getsid(pid))
            return ended is not None and psutil.Process(pid).create_time() <= ended
        except (psutil.Error, OSError):
            return False


class _Reaper:
    """Collects adopted orphans, and leaves alone the children that someone is waiting for."""

    def __init__(self) -> None:
        self.roots: set[int] = set()
        self.starting = 0
        self.adopts = False
        self._seen: dict[int, float] = {}
        self._timer: asyncio.TimerHandle | None = None

    def sweep(self, patience: float = _UNCLAIMED) -> None:
        loop = asyncio.get_running_loop()
        now, waiting = loop.time(), {}
        for pid in self._dead_children():
            since = self._seen.get(pid, now)
            # Our own helpers inherit our mark. A root that is just starting is not yet listed.
            from_pane = system.mark_of(pid) != system.mark_of(0) and not self.starting
            if from_pane or now - since >= patience:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, os.WNOHANG)
            else:
                waiting[pid] = since
        self._seen = waiting
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_later(1, self.sweep) if waiting else None

    def _dead_children(self) -> list[int]:
        if not system.may_have_dead_orphans():
            return []
        children = system.children_of(os.getpid())
        return [pid for pid in children if pid not in self.roots and not _alive(pid)]


_reaper = _Reaper()
_starting_apart = threading.Lock()


def become_subreaper() -> None:
    """Adopt the orphans of our descendants, and reap them. Call it on the running loop."""
    _reaper.adopts = True
    system.adopt_orphans()
    asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, _reaper.sweep)


def start_apart(
    argv: list[str], folder: Path, env: dict[str, str], streams: tuple[int, int, int]
) -> None:
    """Start a program that is no descendant of this process, so it is not ended with it.

    Its parent leaves at once, while this process adopts no orphans. This blocks for that moment.
    """
    stdin, stdout, stderr = streams
    with _starting_apart:
        system.adopt_orphans(adopt=False)
        try:
            subprocess.run(
                ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh", *argv],
                cwd=folder,
                env=env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                check=False,
            )
        finally:
            system.adopt_orphans(adopt=_reaper.adopts)


def ancestors(pid: int) -> list[int]:
    """Return a process, its parent, and so on upwards, for as far as they can be read."""
    chain: list[int] = []
    with contextlib.suppress(psutil.Error, OSError):
        while pid > 0 and pid not in chain:
            chain.append(pid)
            pid = system.parent_of(pid)
    return chain


async def _exited(pid: int) -> None:
    """Wait until a process has ended, without collecting its status."""
    try:
        descriptor = system.exit_descriptor(pid)
    except ProcessLookupError:
        return
    except OSError:
        # Kernels before 5.3, and some sandboxes, offer nothing to wait on.
        while _alive(pid):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        return
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)


async def end_descendants() -> None:
    """End everything below this process."""
    await _end(lambda pid: pid == os.getpid())
    _reaper.sweep(patience=0)
    # A thread's program may still end, and its signal must not reach a loop that is closing.
    asyncio.get_running_loop().remove_signal_handler(signal.SIGCHLD)


async def end_marked(variable: str, value: str) -> None:
    """End this user's processes that have a variable set so, and their descendants."""
    spared = set(ancestors(os.getpid()))
    await _end(lambda pid: pid not in spared and _has_variable(pid, variable, value), grace=0.5)


async def _end(chosen: Callable[[int], bool], grace: float = _GRACE) -> None:
    """Ask the chosen processes and their descendants to end, then kill until none is left."""
    known: list[psutil.Process] = []
    for attempt in range(_KILL_ROUNDS):
        known = await asyncio.to_thread(_find, chosen, known)
        if not known:
            break
        polite = (signal.SIGHUP, signal.SIGTERM, signal.SIGCONT)
        # All are stopped before any is killed, so that none reacts to the death of another.
        for number in (signal.SIGSTOP, signal.SIGKILL) if attempt else polite:
            for process in known:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(number)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.25 if attempt else grace):
                for process in known:
                    await _exited(process.pid)
    _reaper.sweep()


def _find(chosen: Callable[[int], bool], known: list[psutil.Process]) -> list[psutil.Process]:
    """Return the chosen processes and their descendants.

    Parents come first, so that none sees its child end and goes on to its next step.
    """
    # Those found earlier still count, though the parent that led us to them may be gone.
    roots = {process.pid for process in known if process.is_running()}
    roots.update(filter(chosen, psutil.pids()))
    found = {}
    for pid in set(_with_descendants(roots)) - {os.getpid()}:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            if _alive(pid) and os.getuid() in (0, process.uids().real):
                found[process.create_time(), pid] = process
    return [found[age] for age in sorted(found)]


def _with_descendants(roots: Iterable[int]) -> Iterator[int]:
    if not (pending := list(roots)):
        return
    children = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            children[system.parent_of(pid)].append(pid)
    while pending:
        pid = pending.pop()
        yield pid
        pending += children.pop(pid, [])


def _alive(pid: int) -> bool:
    try:
        process = psutil.Process(pid)
        # A process whose first thread has ended is listed as a zombie while the others run.
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False


def _has_variable(pid: int, variable: str, value: str) -> bool:
    try:
        has_it = system.has_variable(pid, variable, value)
        return has_it and psutil.Process(pid).uids().real == os.getuid()
    except (psutil.Error, OSError):
        return False
