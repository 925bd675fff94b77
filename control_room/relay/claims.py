"""Lists the finished files in one outbox folder, and claims each without a race.

Agents reuse file names, so a file is claimed by renaming it to a name that is never used again.
That name is stored with what the file asked for, and only then is the file removed. After a crash,
a claimed file is offered again, and the store knows whether it was acted on.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
import time
from collections.abc import Collection
from pathlib import Path

import aiofiles
from msgspec import Struct

from control_room.base import system

MAX_FILE = 2 << 20
QUIET = 0.5
"""Where the system cannot say if a file is open, it counts as finished after this many seconds."""
_CLAIM = re.compile(r"\.claimed-\d+-(.+)", re.DOTALL)
_IGNORED = re.compile(r"\..*|.*\.tmp|.*\.tmp\..*|.*~", re.DOTALL)

Version = tuple[int, int, int]


class Entry(Struct, frozen=True):
    path: Path
    version: Version
    """Changes whenever the content does."""
    modified: float
    regular: bool

    @property
    def name(self) -> str:
        """Return the name that the agent gave the file."""
        claimed = _CLAIM.fullmatch(self.path.name)
        return claimed[1] if claimed else self.path.name

    @property
    def claimed(self) -> bool:
        return self.name != self.path.name


def is_ignored(name: str) -> bool:
    return _IGNORED.fullmatch(name) is not None and not _CLAIM.fullmatch(name)


def entries(folder: Path, known: Collection[str] = ()) -> list[Entry]:
    """Return the folder's files: the claimed ones first, then the others, oldest first.

    A listing may miss a new file and yet show a newer one. So a second listing fills in whatever
    is older than the newest file of the first.
    """
    found = _listing(folder, known)
    if found:
        newest = max(entry.version[1] for entry in found)
        late = _listing(folder, {*known, *(entry.path.name for entry in found)})
        found += [entry for entry in late if entry.version[1] <= newest]
    return sorted(found, key=lambda e: (not e.claimed, e.version[1], _natural(e.name)))


def _listing(folder: Path, known: Collection[str]) -> list[Entry]:
    found = []
    for name in os.listdir(folder):  # noqa: PTH208 (names are filtered before paths are built)
        if name not in known and not is_ignored(name):
            with contextlib.suppress(FileNotFoundError):
                found.append(_entry(folder / name))
    return found


async def read(entry: Entry) -> bytes | None:
    """Return a file's content, cut just past MAX_FILE, or None if it is still being written."""
    async with aiofiles.open(entry.path, "rb", opener=_open_plainly) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode) or _is_open(file.fileno(), entry):
            return None
        return await file.read(MAX_FILE + 1)


def claim(entry: Entry) -> Entry:
    """Claim a file. The result may be a later version, if the agent wrote it again meanwhile."""
    name = os.fsdecode(os.fsencode(entry.name)[:200])
    return _entry(entry.path.rename(entry.path.with_name(f".claimed-{time.time_ns()}-{name}")))


def give_back(entry: Entry) -> Entry:
    """Undo a claim. If the name was used again meanwhile, take another."""
    target = entry.path.with_name(entry.name)
    if os.path.lexists(target):
        target = target.with_name(entry.path.name.removeprefix(".claimed-"))
    return _entry(entry.path.rename(target))


def _entry(path: Path) -> Entry:
    found = path.lstat()
    version = found.st_ino, found.st_mtime_ns, found.st_size
    return Entry(path, version, found.st_mtime, stat.S_ISREG(found.st_mode))


def _natural(name: str) -> list[str]:
    """Return a sort key that orders names as m1, m2, m10, since file times are coarse."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _open_plainly(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _is_open(fd: int, entry: Entry) -> bool:
    writing = system.has_writer(fd)
    return abs(time.time() - entry.modified) < QUIET if writing is None else writing
