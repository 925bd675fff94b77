"""Writes the files beside a room's database that agents and commands use while it runs."""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import os
import shlex
import sys

from control_room.base.background import Warn
from control_room.base.paths import RoomPaths


def write_launcher(paths: RoomPaths) -> None:
    """Write the script by which agents run `control-room`, even if it is not on the user's PATH."""
    paths.bin.mkdir(exist_ok=True)
    launcher = paths.bin / "control-room"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m control_room "$@"\n')
    launcher.chmod(0o700)


def use_ssh_agent(paths: RoomPaths, socket: str | None) -> None:
    """Point the agents' SSH_AUTH_SOCK, which is a link, at the latest login's agent."""
    link, fresh = paths.runtime("ssh"), paths.runtime("new")
    if socket and socket != str(link):
        fresh.unlink(missing_ok=True)
        fresh.symlink_to(socket)
        fresh.replace(link)


async def restore(paths: RoomPaths, warn: Warn) -> None:
    """Write these files again after the state folder was deleted, and tell the operator."""

    def write() -> None:
        write_launcher(paths)
        paths.publish_address()
        lock = os.open(paths.lock, os.O_WRONLY | os.O_CREAT)  # Held until the room ends.
        with contextlib.suppress(BlockingIOError):  # The one that it started with is there.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

    await asyncio.to_thread(write)
    warn(
        "deleted",
        f"{paths.database} was deleted while the room ran, and has been written back. "
        "If the rest of its folder went too, restart the room. To delete the history, run "
        "`control-room history prune`, or stop the room first.",
    )
