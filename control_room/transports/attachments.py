"""Saves files that come from outside, and reads those that go out. No name or size is trusted."""

from __future__ import annotations

import asyncio
import os
import re
import stat
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Sequence
from pathlib import Path

import aiofiles

from control_room.model.meta import StagedFile
from control_room.transports.records import InboundAttachment, Refused

MOST_FILES = 20
MOST_BYTES = 100 << 20
LONGEST_NAME = 200
_FETCH_WAIT = 300

Fetch = Callable[[InboundAttachment], AsyncIterator[bytes]]


def safe_name(hint: str, taken: Collection[str] = ()) -> str:
    """Return a safe file name that is not in `taken`, which must be in lower case.

    Some disks ignore case.
    """
    last = re.split(r"[/\\]", hint.replace("\0", ""))[-1]
    name = re.sub(r"[^A-Za-z0-9._-]", "_", last).lstrip(".") or "file"
    suffix = Path(name).suffix[:20]
    stem, number = name.removesuffix(suffix), 1
    while True:
        tail = f"-{number}{suffix}" if number > 1 else suffix
        if (name := stem[: LONGEST_NAME - len(tail)] + tail).lower() not in taken:
            return name
        number += 1


def check_size(size: int | None) -> None:
    if size and size > MOST_BYTES:
        raise Refused(f"It is over {MOST_BYTES >> 20} MiB.")


def read_outgoing(path: Path, most: int) -> bytes:
    """Return the bytes of a file to send, or raise Refused.

    The room checked the path when it took the message, which can be long ago.
    """
    try:
        if path.resolve() != path:
            raise Refused(f"{path} has become a link. Send the file itself.")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode) or found.st_size > most:
                raise Refused(f"{path} is not a file of at most {most // 1_000_000} MB.")
            return file.read(most)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None


class Staging:
    """Saves one message's files in a new folder, so that no existing link can have their names."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._folder: Path | None = None
        self._names: set[str] = set()

    async def save(self, hint: str, chunks: AsyncIterator[bytes]) -> Path:
        name = safe_name(hint, self._names)
        self._names.add(name.lower())
        path = await asyncio.to_thread(self._make_folder) / name
        try:
            async with aiofiles.open(path, "xb", opener=_open_privately) as file:
                size = 0
                async for chunk in chunks:
                    size += len(chunk)
                    check_size(size)
                    await file.write(chunk)
        except BaseException:
            await asyncio.to_thread(path.unlink, missing_ok=True)
            raise
        finally:
            if isinstance(chunks, AsyncGenerator):
                await chunks.aclose()
        return path

    async def save_all(
        self, files: Sequence[InboundAttachment], fetch: Fetch, explain: Callable[[Exception], str]
    ) -> list[StagedFile]:
        """Save a message's files, and return where each is or why it was left out."""
        staged: list[StagedFile] = []
        for file in files[:MOST_FILES]:
            hint = file.filename or file.path
            try:
                check_size(file.size)
                async with asyncio.timeout(_FETCH_WAIT):
                    path = await self.save(hint, fetch(file))
            except Exception as error:
                staged.append(StagedFile(name=safe_name(hint), problem=explain(error)))
            else:
                known = re.match(r"[\w.+-]{1,60}/[\w.+-]{1,100}", file.mime_type, re.ASCII)
                staged.append(StagedFile(str(path), known[0] if known else "unknown type"))
        if more := files[MOST_FILES:]:
            staged.append(
                StagedFile(name=f"{len(more)} more", problem=f"The limit is {MOST_FILES}.")
            )
        return staged

    def _make_folder(self) -> Path:
        if self._folder is None:
            self._parent.mkdir(parents=True, exist_ok=True)
            if self._parent.is_symlink():
                raise Refused(f"{self._parent} is a link. Remove it.")
            self._folder = Path(tempfile.mkdtemp(prefix="", dir=self._parent))
        return self._folder


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
