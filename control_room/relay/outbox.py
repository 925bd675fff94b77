"""Empties one agent's outbox, in order. The folder is the sender's identity."""

from __future__ import annotations

import asyncio
import fcntl
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from control_room.base.background import Wakeup
from control_room.base.errors import RoomError, explain
from control_room.base.text import encoding_doubt
from control_room.relay import claims
from control_room.relay.claims import Entry
from control_room.relay.commands import Command, Send
from control_room.relay.directory import bare
from control_room.relay.format import Unfinished, Unreadable, parse
from control_room.store.connection import StoreError

SETTLE = 0.004
"""A script that builds a file with several `>>` closes it each time. This lets it finish."""
PATIENCE = 2.0
"""How long a file that looks unfinished may stay so before its writer is told."""
STALE = 60
_AFTER_FAILURE = 2.0


class CommandHandler(Protocol):
    """Acts on outbox files. `carry_out` and `refuse` return once `source` is stored."""

    async def carry_out(
        self, sender: str, command: Command, source: str, raw: str, *, can_wait: bool
    ) -> bool:
        """Act on a command. Return False if the file has to wait for a full queue."""

    def keeping(self, sender: str, recipients: Sequence[str]) -> None:
        """Note the recipients for whose full queues a sender's files are waiting."""

    async def refuse(self, sender: str, file: Path, problem: str, source: str) -> None: ...

    def doubt(self, sender: str, name: str, doubt: str) -> None:
        """Tell the sender that a file which was sent may have been misread."""

    def stale(self, sender: str, file: Path, age: int) -> None: ...

    def trouble(self, text: str | None, sender: str = "") -> None:
        """Report what is wrong with one outbox or with all. None ends the report."""


class _Found(Struct, frozen=True):
    entry: Entry
    content: Command | Unreadable
    doubt: str | None = None
    """Why the file may have been misread, if it was not UTF-8."""


class Outbox:
    def __init__(self, sender: str, folder: Path, handler: CommandHandler) -> None:
        self._sender = sender
        self._folder = folder
        self._handler = handler
        self._wakeup = Wakeup()
        self._refused: set[claims.Version] = set()
        self._lock: int | None = None
        self._draining = asyncio.Lock()
        self._kept: list[_Found] = []
        """Claimed files that wait for a full queue. Only the mail for that queue waits."""

    def open(self) -> None:
        """Create the folder and take it, so that two rooms never share one. This blocks."""
        self.close()
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.close()
            if isinstance(error, BlockingIOError):
                raise RoomError(
                    f"Another room in this folder has an agent called {self._sender}. "
                    "Stop that room (`control-room ls` lists it), or rename the agent."
                ) from None
            raise RoomError(f"{self._folder} must be a real folder. Remove it.") from None

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def wake(self) -> None:
        self._wakeup.wake()

    async def run(self) -> None:
        while True:
            await self._wakeup.wait(await self.drain())
            await asyncio.sleep(SETTLE)

    async def drain(self, *, last: bool = False) -> float | None:
        """Send all that is finished. Says when to look again, if no event will.

        The `last` time, a file for a full queue cannot wait, and is recorded as failed.
        """
        async with self._draining:
            try:
                again = await self._drain(last)
            except (StoreError, FileNotFoundError):  # Each is reported once, for all outboxes.
                return _AFTER_FAILURE
            except (OSError, RoomError) as error:
                self._handler.trouble(
                    f"{self._sender}'s outbox is not being sent. {explain(error)}", self._sender
                )
                return _AFTER_FAILURE
            self._handler.trouble(None, self._sender)
            return again

    async def _drain(self, last: bool) -> float | None:
        found, again = await self._collect()
        found, self._kept = self._kept + found, []
        full: dict[str, str] = {}
        for item in found:
            entry, content = item.entry, item.content
            if isinstance(content, Unreadable):
                await self._refuse(entry, content)
                continue
            to = bare(content.to) if isinstance(content, Send) else ""
            if to.casefold() in full or not await self._carry_out(entry, content, last):
                full.setdefault(to.casefold(), to)
                self._kept.append(item)
            elif item.doubt:
                self._handler.doubt(self._sender, entry.name, item.doubt)
        self._handler.keeping(self._sender, list(full.values()))
        return again

    async def _carry_out(self, entry: Entry, command: Command, last: bool) -> bool:
        source = f"outbox:{self._sender}:{os.fsencode(entry.path.name)!r}"
        raw = f"->relay-file:{printable(entry.name).removesuffix('.json')}"
        if done := await self._handler.carry_out(
            self._sender, command, source, raw, can_wait=not last
        ):
            await asyncio.to_thread(entry.path.unlink, missing_ok=True)
        return done

    async def _refuse(self, entry: Entry, problem: Unreadable) -> None:
        def still_there() -> None:
            if entry.version in self._refused and self._lock is not None:
                self._handler.stale(self._sender, entry.path, STALE)

        source = f"refused:{self._sender}:{entry.version}"
        await self._handler.refuse(self._sender, entry.path, str(problem), source)
        self._refused.add(entry.version)
        asyncio.get_running_loop().call_later(STALE, still_there)

    async def _collect(self) -> tuple[list[_Found], float | None]:
        """Claim the finished files. Also return when to look again, if one is not finished."""
        found, again = [], None
        entries = await asyncio.to_thread(self._entries)
        self._refused &= {entry.version for entry in entries}
        for entry in entries:
            if entry.version in self._refused:
                continue
            try:
                item = await self._take(entry)
            except FileNotFoundError:
                continue
            if item:
                found.append(item)
            else:
                again = claims.QUIET
        return found, again

    def _entries(self) -> list[Entry]:
        if self._folder.is_symlink():
            raise RoomError(f"{self._folder} has become a link. Remove that.")
        return claims.entries(self._folder, {item.entry.path.name for item in self._kept})

    async def _take(self, entry: Entry) -> _Found | None:
        found = await _read(entry)
        if found is None:
            return None
        if isinstance(found.content, Unreadable):
            if entry.claimed:
                entry = await asyncio.to_thread(claims.give_back, entry)
            return _Found(entry, found.content)
        if entry.claimed:
            return found
        # Read it again under its new name, which no writer can open any more.
        return await self._take(await asyncio.to_thread(claims.claim, entry))


def printable(path: Path | str) -> str:
    """Return a file's name as text, although it need not be valid UTF-8."""
    return os.fsencode(path).decode(errors="replace")


async def _read(entry: Entry) -> _Found | None:
    """Return what a file asks for or why it is refused, or None if it is too early to say."""
    try:
        if not entry.regular:
            raise Unreadable("it is a link, a pipe or a folder. Write a regular file in its place.")
        if (data := await claims.read(entry)) is None:
            return None
        if len(data) > claims.MAX_FILE:
            raise Unreadable("it is over 2 MB. Save the text elsewhere and send its path.")
        command = await asyncio.to_thread(parse, data, entry.name)
    except PermissionError:
        problem = Unreadable("the room is not allowed to read it. Write it again, readable.")
        return _Found(entry, problem)
    except Unfinished as problem:
        return None if abs(time.time() - entry.modified) < PATIENCE else _Found(entry, problem)
    except Unreadable as problem:
        return _Found(entry, problem)
    return _Found(entry, command, encoding_doubt(data))
