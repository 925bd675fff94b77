"""Passes each of a channel's inbound notes to the room once, with its files.

The vault calls its webhook once for a note, on creation. A note that was tagged later, or whose
webhook failed, is found by a search of all inbound notes. A note's writer chooses its `createdAt`,
so that cannot say where the last search ended: the room's record of the ids it has taken does.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from control_room.base.background import Wakeup
from control_room.base.text import excerpt
from control_room.store.connection import STORE_RETRY, StoreError
from control_room.transports.interface import TransportContext
from control_room.transports.records import Refused, TransportError, TryLater
from control_room.transports.vault import notes
from control_room.transports.vault.client import Client
from control_room.transports.vault.late_files import LateFiles
from control_room.transports.vault.notes import Attachment, Note

SEARCH_EVERY = 60.0
FILE_WAIT = 1.0
"""How long a note waits for its next file. Files can be attached only once it exists."""
_MOST_FILE_WAITS = 10

Answer = Callable[[Note, str], Awaitable[object]]


class Intake:
    def __init__(
        self, context: TransportContext, client: Client, place: str, trigger: str, answer: Answer
    ) -> None:
        """`place` names the vault in the stored state, and `answer` writes a reply to a note."""
        self._context = context
        self._client = client
        self._place = place
        self._trigger = trigger
        self._answer = answer
        self._late = LateFiles(client, context.state, f"watched:{place}", self._pass_on_files)
        self._in_order = asyncio.Lock()
        self._missed = Wakeup()
        self._done: set[str] = set()
        """Notes that a search need not ask the room about."""
        self._refused: dict[str, str | None] = {}
        """The `updatedAt` of each refused note. It is tried again once that changes."""

    async def start(self) -> None:
        self._refused = await self._context.state.get(f"refused:{self._place}", {})
        await self._late.open()
        self._context.run(self._keep_searching())
        self._context.run(self._late.run())

    async def take_new(self, note: Note) -> None:
        """Pass on a note that has just been created, or raise why not."""
        try:
            await self._take(note, time.monotonic() + FILE_WAIT)
        except (TryLater, StoreError):
            self.search_soon()
            raise

    async def take_own(self, note: Note) -> None:
        """Pass on a note that the room itself has written, and that so has no files to wait for."""
        try:
            await self._context.emit(notes.inbound(note, []), note.id)
        except Refused as error:
            await self._refuse(note, error)
            raise

    def search_soon(self) -> None:
        self._missed.wake()

    # One note

    async def _take(self, note: Note, not_before: float) -> None:
        async with self._in_order:
            if await self._context.has_taken(note.id):
                return
            files = await self._files(note.id, not_before)
            try:
                is_new = await self._context.emit(notes.inbound(note, files), note.id)
            except Refused as error:
                if not (note.content or "").strip():  # Its file may be on the way.
                    await self._late.watch(note.id, files)
                await self._refuse(note, error)
                raise
            if is_new:
                await self._late.watch(note.id, files)
            await self._forget_refusal(note.id)

    async def _files(self, id: str, not_before: float) -> list[Attachment]:
        """Return a note's files once no more are being added. A failure leaves them for later."""
        files: list[Attachment] = []
        await asyncio.sleep(not_before - time.monotonic())
        with contextlib.suppress(TransportError):
            for _ in range(_MOST_FILE_WAITS):
                count = len(files)
                files = await self._client.attachments(id)
                if len(files) <= count:
                    break
                await asyncio.sleep(FILE_WAIT)
        return files

    async def _pass_on_files(self, note: Note, files: list[Attachment]) -> None:
        try:
            await self._context.emit(notes.late_files(note, files), f"{note.id}:{files[-1].path}")
        except Refused as error:
            await self._refuse(note, error)
        else:
            await self._forget_refusal(note.id)

    async def _refuse(self, note: Note, error: Refused) -> None:
        """Tell the operator and the note's writer. If the vault is away, a search tries again."""
        name = excerpt(note.id)
        self._context.warn(f"note {note.id}", f"The note {name} was not passed on. {error}")
        with contextlib.suppress(Refused):
            await self._answer(note, f"Not passed on. {error}")
        self._refused[note.id] = note.updated_at
        await self._store_refusals()

    async def _forget_refusal(self, id: str) -> None:
        if id in self._refused:
            del self._refused[id]
            self._context.warn(f"note {id}", None)
            await self._store_refusals()

    async def _store_refusals(self) -> None:
        with contextlib.suppress(StoreError):  # They are stored when the disk works.
            await self._context.state.set(f"refused:{self._place}", self._refused)

    # Searching

    async def _keep_searching(self) -> None:
        """Run one search at a time, however many notes are turned away meanwhile."""
        while True:
            try:
                await self._search()
            except TryLater as error:
                await asyncio.sleep(error.seconds)
            else:
                await self._missed.wait(SEARCH_EVERY)

    async def _search(self) -> None:
        refused_before = set(self._refused)
        waiting: dict[str, Note] = {}
        for spelling in notes.SPELLINGS.values():
            async for note in self._client.tagged(spelling + notes.INBOUND):
                if note.id not in self._done and self._is_waiting(note):
                    waiting[note.id] = note
        not_before = time.monotonic() + FILE_WAIT
        self._done.update(await self._settled_by_cursor(list(waiting.values())))
        for id in refused_before - waiting.keys():
            await self._forget_refusal(id)
        for note in sorted(waiting.values(), key=lambda note: note.created):
            if note.id in self._refused and self._refused[note.id] == note.updated_at:
                continue
            if note.id in self._done or await self._context.has_taken(note.id):
                self._done.add(note.id)
            else:
                await self._take_until_stored(note.id, not_before)

    def _is_waiting(self, note: Note) -> bool:
        """Return whether a note is for this channel, and not marked as dealt with."""
        if note.channel != self._context.channel or note.is_from_agents:
            return False
        return self._trigger not in note.triggers and note.meta.get("status") != "handled"

    async def _settled_by_cursor(self, waiting: list[Note]) -> list[str]:
        """Return the ids of the notes that a stored `seen` cursor counts as dealt with.

        Version 0.1 kept that cursor, and took any trigger's mark as proof of delivery. Such notes
        may have been answered by another program, so they are listed once and left alone.
        """
        state, key = self._context.state, f"settled:{self._place}"
        cursor = await state.get(f"seen:{self._place}", "")
        if not cursor:
            return []
        settled: list[str] | None = await state.get(key)
        if settled is None:
            settled = [note.id for note in waiting if note.triggers and note.created_at <= cursor]
            with contextlib.suppress(StoreError):
                await state.set(key, settled)
        return settled

    async def _take_until_stored(self, id: str, not_before: float) -> None:
        while note := await self._client.read(id):
            try:
                return await self._take(note, not_before)
            except TryLater as error:
                await asyncio.sleep(error.seconds)
            except StoreError:
                await asyncio.sleep(STORE_RETRY)
            except Refused:
                return None  # Its writer has been told.
        return None
