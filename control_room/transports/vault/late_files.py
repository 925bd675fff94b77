"""Looks for files that are attached to a note after it has been passed on.

No trigger fires for an attachment, so each note is asked about again, at pauses that double.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Awaitable, Callable

import msgspec

from control_room.base.background import Wakeup
from control_room.base.capped import drop_oldest
from control_room.store.connection import StoreError
from control_room.transports.records import State, TransportError
from control_room.transports.vault.client import Client, Missing
from control_room.transports.vault.notes import Attachment, Note

WATCHED_FOR = 600.0
_SHORTEST_PAUSE = 2.0
_MOST_WATCHED = 100

PassOn = Callable[[Note, list[Attachment]], Awaitable[None]]


class _Watched(msgspec.Struct):
    paths: list[str]
    """The files that have been passed on."""
    since: float
    due: float


class LateFiles:
    def __init__(self, client: Client, state: State, key: str, pass_on: PassOn) -> None:
        self._client = client
        self._state = state
        self._key = key
        self._pass_on = pass_on
        self._watched: dict[str, _Watched] = {}
        self._added = Wakeup()

    async def open(self) -> None:
        self._watched = msgspec.convert(await self._state.get(self._key, {}), dict[str, _Watched])

    async def watch(self, id: str, files: list[Attachment]) -> None:
        """Begin to watch a note that has been passed on with these files."""
        now = time.time()
        self._watched[id] = _Watched([file.path for file in files], now, now + _SHORTEST_PAUSE)
        drop_oldest(self._watched, _MOST_WATCHED)
        self._added.wake()
        await self._store()

    async def run(self) -> None:
        while True:
            waits = (watched.due - time.time() for watched in self._watched.values())
            await self._added.wait(min(waits, default=None))
            for id, watched in list(self._watched.items()):
                if watched.due <= time.time():
                    await self._check(id, watched)

    async def _check(self, id: str, watched: _Watched) -> None:
        age = time.time() - watched.since
        watched.due = time.time() + max(age, _SHORTEST_PAUSE)
        try:
            files = await self._client.attachments(id)
            new = [file for file in files if file.path not in watched.paths]
            note = await self._client.read(id) if new else None
            if note:
                await self._pass_on(note, new)
                watched.paths += [file.path for file in new]
                await self._store()
        except Missing:
            age = WATCHED_FOR  # The note has been deleted.
        except (TransportError, StoreError):
            return  # It stays watched until a check succeeds.
        if age >= WATCHED_FOR:
            self._watched.pop(id, None)
            await self._store()

    async def _store(self) -> None:
        with contextlib.suppress(StoreError):  # It is stored when the disk works.
            await self._state.set(self._key, self._watched)
