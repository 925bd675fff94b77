"""Counts the items in the inboxes of this user's other rooms.

A room keeps its own count in a small file, and notifies the others by a datagram when it changes.
So nobody polls, and no room ever waits for another.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import socket
from pathlib import Path

import psutil

from control_room.base.background import Tasks, Wakeup, Warn
from control_room.base.paths import RoomPaths, rooms_folder
from control_room.model import Neighbour
from control_room.model.events import (
    Event,
    Events,
    InboxChanged,
    NeighboursChanged,
)
from control_room.room.inbox.inbox import Inbox

_COUNT = "pending"
_BETWEEN_LOOKS = 0.2


class LocalRooms:
    def __init__(
        self, paths: RoomPaths, inbox: Inbox, events: Events, tasks: Tasks, warn: Warn
    ) -> None:
        self.rooms: list[Neighbour] = []
        self._paths = paths
        self._inbox = inbox
        self._events = events
        self._tasks = tasks
        self._warn = warn
        self._address = self._paths.runtime("nudge")
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._wakeup = Wakeup()
        self._published: int | None = None

    def open(self) -> None:
        self._address.unlink(missing_ok=True)
        self._socket.bind(str(self._address))
        asyncio.get_running_loop().add_reader(self._socket, self._notified)
        self._events.subscribe(self._follow)
        self._tasks.supervise("Following other rooms", self._exchange_counts, self._warn)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        self._address.unlink(missing_ok=True)
        (self._paths.state / _COUNT).unlink(missing_ok=True)
        self._notify_others()
        self._socket.close()

    def _follow(self, event: Event) -> None:
        if isinstance(event, InboxChanged):
            self._wakeup.wake()

    def _notified(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._socket.recv(1)
        self._wakeup.wake()

    async def _exchange_counts(self) -> None:
        while True:
            if (count := len(self._inbox.own_items())) != self._published:
                self._published = count
                await asyncio.to_thread(self._publish, count)
            if (found := await asyncio.to_thread(self._read)) != self.rooms:
                self.rooms = found
                self._events.emit(NeighboursChanged())
            await self._wakeup.wait()
            await asyncio.sleep(_BETWEEN_LOOKS)

    def _publish(self, count: int) -> None:
        with contextlib.suppress(OSError):
            (self._paths.state / _COUNT).write_text(str(count))
        self._notify_others()

    def _notify_others(self) -> None:
        for address in self._address.parent.glob("*.nudge"):
            with contextlib.suppress(OSError):
                if address != self._address:
                    self._socket.sendto(b"!", str(address))

    def _read(self) -> list[Neighbour]:
        found = []
        for file in sorted(rooms_folder().glob("*/address.json")):
            with contextlib.suppress(OSError, ValueError):
                address, count = json.loads(file.read_bytes()), file.with_name(_COUNT).read_text()
                if file != self._paths.address and psutil.pid_exists(address["pid"]):
                    name = RoomPaths(Path(address["config"])).name
                    found.append(Neighbour(name, address["config"], int(count or 0)))
        return found
