"""Starts a room in the background, and waits for one to end.

Two locks decide who may. The room holds `lock` for its whole life. `gate` is held from the decision
to start until the room answers, so a second start waits, and then finds the room running.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from control_room.base.errors import RoomError, UsageError
from control_room.base.paths import RoomPaths, private_folder, state_folder
from control_room.cli.client import Client, refusal


class Unaccepted(Exception):
    """The room's files have changed, and it starts only with `accept=DIGEST` among its flags."""

    def __init__(self, review: dict[str, Any]) -> None:
        self.review = review


def start(paths: RoomPaths, flags: Sequence[str] = ()) -> bool:
    """Start the room unless it runs, and return whether this call did. The room then answers."""
    if Client(paths).running:
        return False
    if not paths.config.exists():
        raise UsageError(f"{paths.config} does not exist. `control-room init` writes one.")
    private_folder(paths.state.parent.parent)
    private_folder(paths.state)
    with paths.gate.open("a") as gate, paths.lock.open("a") as lock:
        fcntl.flock(gate, fcntl.LOCK_EX)
        if Client(paths).running:
            return False
        _wait_for(lock.fileno(), paths)
        _spawn(paths, [lock.fileno(), gate.fileno()], flags)
    return True


def follow_move(paths: RoomPaths) -> RoomPaths:
    """Give a stopped room's state the name of its project's new place, and return the new paths."""
    target = state_folder(paths.config)
    if paths.state == target:
        return paths
    with contextlib.suppress(FileNotFoundError), kept_stopped(paths) as stopped:
        if stopped and paths.state.exists():  # Else another start has just moved it.
            print(f"This project was {paths.moved_from}. Its room comes along.", file=sys.stderr)
            if target.exists():
                aside = target.rename(f"{target}.until-{time.strftime('%Y%m%d-%H%M%S')}")
                print(f"An earlier project's history here is kept in {aside}.", file=sys.stderr)
            workspaces = paths.workspaces
            paths.state.rename(target)
            with contextlib.suppress(OSError):  # Only a room with headless agents has any.
                workspaces.rename(workspaces.with_name(target.name))
    return RoomPaths(paths.config)


@contextlib.contextmanager
def kept_stopped(paths: RoomPaths) -> Iterator[bool]:
    """Yield whether the room is stopped. If it is, it cannot start until the block ends."""
    with paths.gate.open("a") as gate, paths.lock.open("a") as lock:
        fcntl.flock(gate, fcntl.LOCK_EX)
        if stopped := not Client(paths).running:
            _wait_for(lock.fileno(), paths)
        yield stopped


def wait_until_stopped(paths: RoomPaths) -> None:
    try:
        with paths.lock.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
    except FileNotFoundError:
        pass  # A demo's room removes its own files.


def _wait_for(lock: int, paths: RoomPaths) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Waiting for the last room of {paths.name} to stop...", file=sys.stderr)
        fcntl.flock(lock, fcntl.LOCK_EX)


def _leave_parent() -> None:
    """Fork, so the room is not this command's child. macOS's frameworks forbid a later fork."""
    if os.fork():
        os._exit(0)


def _spawn(paths: RoomPaths, locks: list[int], flags: Sequence[str]) -> None:
    import subprocess

    reading, writing = os.pipe()
    fds = [writing, *locks]
    argv = [sys.executable, "-P", "-m", "control_room.daemon", str(paths.config), *map(str, fds)]
    with open(reading, "rb") as report, paths.log.open("ab") as log:
        try:
            subprocess.run(
                [*argv, *flags],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=fds,
                start_new_session=True,
                preexec_fn=_leave_parent,
                check=False,
            )
        finally:
            os.close(writing)
        said = report.read()
    if not said:
        last = paths.log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise RoomError(f"The room ended while it was starting: {last}\nSee {paths.log}")
    if outcome := json.loads(said):
        raise Unaccepted(outcome["review"]) if "review" in outcome else refusal(outcome)
