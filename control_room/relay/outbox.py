"""Empties one agent's outbox, in order. The folder is the sender's identity."""

from __future__ import annotations

import asyncio
import fcntl
import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from control_room.errors import RoomError
from control_room.relay import claims
from control_room.relay.claims import Entry
from control_room.relay.format import Command, Unfinished, Unreadable, parse
from control_room.tasks import Bell

log = logging.getLogger(__name__)

SETTLE = 0.004
"""A script that builds a file with several `>>` closes it each time. This lets it finish."""
PATIENCE = 2.0
"""How long a file that looks unfinished may stay so before its writer is told."""
_AFTER_FAILURE = 2.0


class Intake(Protocol):
    """Both methods return once the outcome is stored under `source`."""

    async def carry_out(self, sender: str, command: Command, source: str) -> None: ...

    async def refuse(self, sender: str, file: Path, problem: str, source: str) -> None: ...


@dataclass(frozen=True)
class _Found:
    entry: Entry
    content: Command | Unreadable


class Outbox:
    def __init__(self, sender: str, folder: Path, intake: Intake) -> None:
        self._sender = sender
        self._folder = folder
        self._intake = intake
        self._bell = Bell()
        self._refused: set[claims.Version] = set()
        self._lock: int | None = None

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

    def poke(self) -> None:
        self._bell.ring()

    async def run(self) -> None:
        while True:
            try:
                again = await self._drain()
            except (OSError, RoomError) as error:
                log.warning("Cannot empty %s: %s", self._folder, error)
                again = _AFTER_FAILURE
            await self._bell.wait(again)
            await asyncio.sleep(SETTLE)

    async def _drain(self) -> float | None:
        found, again = await asyncio.to_thread(self._collect)
        for item in found:
            entry = item.entry
            if isinstance(item.content, Unreadable):
                source = f"refused:{self._sender}:{entry.version}"
                await self._intake.refuse(self._sender, entry.path, str(item.content), source)
                self._refused.add(entry.version)
            else:
                source = f"outbox:{self._sender}:{os.fsencode(entry.path.name)!r}"
                await self._intake.carry_out(self._sender, item.content, source)
                await asyncio.to_thread(entry.path.unlink, missing_ok=True)
        return again

    def _collect(self) -> tuple[list[_Found], float | None]:
        """Claim what is finished. Also says when to look again, if something is not."""
        if self._folder.is_symlink():
            raise RoomError("it has become a link")
        found, again = [], None
        entries = claims.entries(self._folder)
        self._refused &= {entry.version for entry in entries}
        for entry in entries:
            if entry.version in self._refused:
                continue
            try:
                item = self._take(entry)
            except FileNotFoundError:
                continue
            if item:
                found.append(item)
            else:
                again = claims.QUIET
        return found, again

    def _take(self, entry: Entry) -> _Found | None:
        content = _content(entry)
        if content is None:
            return None
        if isinstance(content, Unreadable):
            return _Found(claims.give_back(entry) if entry.claimed else entry, content)
        if entry.claimed:
            return _Found(entry, content)
        # Read it again under its new name, which no writer can open any more.
        return self._take(claims.claim(entry))


def _content(entry: Entry) -> Command | Unreadable | None:
    """None means that it is too early to say."""
    if not entry.regular:
        return Unreadable("it is a link, a pipe or a folder. Write a regular file in its place.")
    try:
        data = claims.read(entry)
        if data is not None and len(data) > claims.MAX_FILE:
            return Unreadable("it is over 2 MB. Save the text elsewhere and send its path.")
        return None if data is None else parse(data)
    except PermissionError:
        return Unreadable("the room is not allowed to read it. Write it again, readable.")
    except Unfinished as problem:
        return None if abs(time.time() - entry.modified) < PATIENCE else problem
    except Unreadable as problem:
        return problem
