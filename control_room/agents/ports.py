"""Gives each agent ten TCP ports that no other agent of this user has, in any room.

A room lists its agents' ports in a file in its state folder, so the list moves and goes with the
room. A room that wants more reads every room's list, under a lock that they share.
"""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import itertools
import socket
import zlib
from collections.abc import Callable, Container, Iterator
from pathlib import Path

import msgspec

from control_room.base.background import Warn
from control_room.base.errors import RoomError, explain
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings

PORT_VARIABLE = "CONTROL_ROOM_PORT"
PORTS_EACH = 10
_FIRST_PORTS = range(20_000, 30_000, PORTS_EACH)
"""These lie below the ports that Linux and macOS use for outgoing connections."""
_FILE = "ports.json"


class Ports:
    """Holds the first port of each agent of one room."""

    def __init__(self, paths: RoomPaths, settings: CurrentSettings, warn: Warn) -> None:
        self._file = paths.state / _FILE
        self._settings = settings
        self._warn = warn
        self._first: dict[str, int] = {}

    async def open(self) -> None:
        self._first = await asyncio.to_thread(_read, self._file)

    def of(self, name: str) -> int | None:
        """Return the first port of an agent, or None if it has none."""
        return self._first.get(name.casefold())

    def environment(self, name: str) -> dict[str, str]:
        """Return the variables that hold an agent's first port."""
        port, further = self.of(name), self._settings.value.worktrees.port
        if port is None:
            return {}
        return {variable: str(port) for variable in (PORT_VARIABLE, further) if variable}

    async def assign(self, name: str) -> int | None:
        """Return an agent's first port, chosen if need be. On a failure, warn and return None."""
        if self.of(name) is None:
            try:
                port = await asyncio.to_thread(reserve, self._file, name.casefold())
            except (RoomError, OSError) as error:
                self._warn(f"{name}:port", f"{name} has no ${PORT_VARIABLE}. {explain(error)}")
                return None
            self._first[name.casefold()] = port
            self._warn(f"{name}:port", None)
        return self.of(name)

    async def give_back(self, name: str) -> None:
        """Free the ports of an agent that will not return. If that fails, they stay reserved."""
        if self._first.pop(name.casefold(), None):
            with contextlib.suppress(OSError):
                await asyncio.to_thread(_remove, self._file, name.casefold())


def choose(seed: str, taken: Container[int], is_free: Callable[[int], bool]) -> int | None:
    """Return the first of ten ports that are free and not taken, or None if there are none.

    The search starts at a place that depends on `seed`, so two users seldom get the same ports.
    """
    start = zlib.crc32(seed.encode(errors="replace")) % len(_FIRST_PORTS)
    for first in itertools.chain(_FIRST_PORTS[start:], _FIRST_PORTS[:start]):
        if first not in taken and all(map(is_free, range(first, first + PORTS_EACH))):
            return first
    return None


def reserve(file: Path, name: str) -> int:
    """Return a name's first port from a room's list, after adding it if need be. This blocks."""
    rooms = file.parent.parent
    with _locked(rooms):
        own = _read(file)
        if name in own:
            return own[name]
        taken = {port for other in rooms.glob(f"*/{_FILE}") for port in _read(other).values()}
        port = choose(f"{file}:{name}", taken, _is_free)
        if port is None:
            raise RoomError(
                f"All ports are taken. Delete {_FILE} for the rooms in {rooms} that you have "
                "stopped, and restart the agent."
            )
        _write(file, own | {name: port})
        return port


def _remove(file: Path, name: str) -> None:
    with _locked(file.parent.parent):
        _write(file, {other: port for other, port in _read(file).items() if other != name})


@contextlib.contextmanager
def _locked(rooms: Path) -> Iterator[None]:
    with rooms.with_name("ports.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _write(file: Path, ports: dict[str, int]) -> None:
    draft = file.with_suffix(".tmp")
    draft.write_bytes(msgspec.json.encode(ports))
    draft.replace(file)


def _read(file: Path) -> dict[str, int]:
    """Return a room's list. One that is missing or damaged is empty, and is written anew."""
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=dict[str, int])
    return {}


def _is_free(port: int) -> bool:
    with socket.socket() as trial:
        try:
            trial.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
