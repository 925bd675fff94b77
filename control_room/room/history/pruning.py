"""Removes old history, from the database and from the project's `.agent-relay` folder."""

from __future__ import annotations

import asyncio
import contextlib
import os
from pathlib import Path

from control_room.base.paths import RoomPaths
from control_room.store.pruning import Progress, count_old, remove_old
from control_room.store.store import Store


async def prune(
    store: Store, paths: RoomPaths, before: float, progress: Progress, *, remove: bool
) -> dict[str, int]:
    """Return how much old history there is of each kind, and with `remove` delete it."""
    counts = await (remove_old(store, before, progress) if remove else count_old(store, before))
    # A message's attachments are saved before it is stored, which may take a while.
    needed_since = [message.created - 3600 for message in await store.waiting_messages()]
    files = await asyncio.to_thread(_files, paths, min([before, *needed_since]), remove)
    return counts | {"files": files}


async def prune_stopped(
    paths: RoomPaths, before: float, progress: Progress, *, remove: bool
) -> dict[str, int]:
    store = Store(paths.database, lambda topic, text: None)
    await store.open()
    try:
        return await prune(store, paths, before, progress, remove=remove)
    finally:
        await store.close()


def _files(paths: RoomPaths, before: float, remove: bool) -> int:
    """Agents can write here, so no link is followed."""
    count = 0
    for top in (paths.long_messages, paths.attachments):
        if top.resolve() != top or not top.is_dir():
            continue
        for folder, _, names, fd in os.fwalk(top, topdown=False):
            old = [name for name in names if os.lstat(name, dir_fd=fd).st_mtime < before]
            count += len(old)
            for name in old if remove else ():
                os.unlink(name, dir_fd=fd)
            if remove and old:
                with contextlib.suppress(OSError):  # Newer files are in it.
                    Path(folder).rmdir()
    return count
