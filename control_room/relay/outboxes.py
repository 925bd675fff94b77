"""Watches a room's outbox folders, and wakes the one in which something happened."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from watchdog import events as fs
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from control_room.base.background import Tasks, Wakeup, Warn
from control_room.base.errors import RoomError, explain
from control_room.base.paths import RoomPaths
from control_room.relay.claims import QUIET
from control_room.relay.outbox import CommandHandler, Outbox

log = logging.getLogger(__name__)

_WANTED: list[type[fs.FileSystemEvent]] = [
    fs.FileClosedEvent,
    fs.FileCreatedEvent,
    fs.FileModifiedEvent,
    fs.FileMovedEvent,
    fs.FileDeletedEvent,
    fs.DirCreatedEvent,
    fs.DirDeletedEvent,
    fs.DirMovedEvent,
]
_AFTER_REMOVAL = 0.2
_WHILE_GONE = 1.0
"""A project folder that is gone cannot be watched, so it is looked for this often."""


class Outboxes(fs.FileSystemEventHandler):
    def __init__(self, paths: RoomPaths, handler: CommandHandler, warn: Warn) -> None:
        self.on_restored: Callable[[], None] = lambda: None
        self._paths = paths
        self._root = paths.relay / "outbox"
        self._handler = handler
        self._warn = warn
        self._loop = asyncio.get_running_loop()
        self._boxes: dict[str, tuple[Outbox, asyncio.Task[None] | None]] = {}
        self._observer: BaseObserver | None = None
        self._removed = Wakeup()
        self._tasks = Tasks()

    async def open(self) -> None:
        await asyncio.to_thread(self._watch)
        self._tasks.supervise("Watching the outboxes", self._restore_folders, self._warn)

    async def add(self, name: str) -> None:
        """Take an agent's folder. Nothing is sent from it before `start`."""
        box = Outbox(name, self._paths.outbox(name), self._handler)
        await asyncio.to_thread(box.open)
        self._boxes[name] = box, None

    def start(self, name: str) -> None:
        box = self._boxes[name][0]
        self._boxes[name] = (
            box,
            self._tasks.supervise(f"Reading {name}'s outbox", box.run, self._warn),
        )

    def wake(self) -> None:
        for box, _ in self._boxes.values():
            box.wake()

    async def drain(self, name: str, *, last: bool = False) -> None:
        """Send what an agent has finished writing, for whoever is about to judge its silence."""
        if name in self._boxes and await self._boxes[name][0].drain(last=last):
            await asyncio.sleep(QUIET)  # On macOS, no file counts as finished before that.
            if name in self._boxes:
                await self._boxes[name][0].drain(last=last)

    def remove(self, name: str) -> None:
        box, task = self._boxes.pop(name)
        if task:
            task.cancel()
        box.close()

    async def close(self) -> None:
        await self._tasks.close()
        for name in list(self._boxes):
            self.remove(name)
        await asyncio.to_thread(self._unwatch)

    def _watch(self) -> None:
        self._unwatch()
        try:
            self._paths.make_relay_folder()
            self._paths.record_location()
            self._root.mkdir(exist_ok=True)
        except OSError as error:
            raise RoomError(
                f"Cannot create {self._root}: {error.strerror}. The agents' outboxes go there, "
                "so the project folder must exist and be writable."
            ) from None
        try:
            self._observer = self._observe(Observer())
        except OSError as error:
            from watchdog.observers.polling import PollingObserver

            log.warning("Cannot watch %s (%s), so it is polled", self._root, error)
            self._observer = self._observe(PollingObserver(timeout=0.25))

    def _observe(self, observer: BaseObserver) -> BaseObserver:
        observer.schedule(self, str(self._root), recursive=True, event_filter=_WANTED)
        observer.start()
        return observer

    def _unwatch(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
            self._observer = None

    def on_any_event(self, event: fs.FileSystemEvent) -> None:
        self._loop.call_soon_threadsafe(self._happened, event)

    def _happened(self, event: fs.FileSystemEvent) -> None:
        if isinstance(event, fs.DirDeletedEvent | fs.DirMovedEvent):
            self._removed.wake()
        for path in (event.src_path, event.dest_path):
            if isinstance(event, fs.FileDeletedEvent) and "/.claimed-" in str(path):
                continue  # We removed it ourselves.
            if entry := self._boxes.get(Path(str(path)).parent.name):
                entry[0].wake()

    async def _restore_folders(self) -> None:
        """Put the folders back when they are removed, as `git clean -x` does."""
        again = None
        while True:
            await self._removed.wait(again)
            await asyncio.sleep(_AFTER_REMOVAL)
            try:
                await asyncio.to_thread(self._watch)
                for box, _ in list(self._boxes.values()):
                    await asyncio.to_thread(box.open)
                    box.wake()
                self.on_restored()
            except (OSError, RoomError) as error:
                self._handler.trouble(f"The agents cannot send files. {explain(error)}")
                again = _WHILE_GONE
            else:
                self._handler.trouble(None)
                again = None
