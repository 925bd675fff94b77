"""Sends requests to a running room's socket."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from control_room.base.errors import NoRoomError, RoomError
from control_room.base.paths import RoomPaths

_ONLY_READS = {
    "audit", "messages", "pending", "rules", "screen", "search", "spending", "status", "threads",
}  # fmt: skip
"""These operations give up on a frozen room. Any other may still be carried out, so it waits."""
_SLOW = 2.0
_FROZEN = 6.0


class FrozenRoomError(RoomError):
    """The room's process exists, but answers nothing."""


def read_address(path: Path) -> dict[str, Any] | None:
    try:
        address: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return address


def refusal(answer: dict[str, Any]) -> RoomError:
    error = RoomError(answer["error"])
    error.status = answer["status"]
    return error


class Client:
    def __init__(self, paths: RoomPaths) -> None:
        self.paths = paths

    @property
    def running(self) -> bool:
        try:
            self.connect().close()
        except NoRoomError:
            return False
        return True

    def connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self._socket_path())
        except (FileNotFoundError, ConnectionError):
            connection.close()
            raise NoRoomError(
                f"No room is running for {self.paths.config}. Start it with `control-room up`."
            ) from None
        return connection

    def call(self, op: str, **fields: object) -> Any:
        for answer in self.stream(op, **fields):
            return answer["result"]
        raise NoRoomError("The room stopped before it answered.")

    def stream(self, op: str, **fields: object) -> Iterator[dict[str, Any]]:
        """Yield each line of the answer, until the room hangs up."""
        with self.connect() as connection, connection.makefile("rb") as lines:
            with contextlib.suppress(BrokenPipeError):  # It refused early, and has said why.
                connection.sendall(json.dumps({"op": op, **fields}).encode() + b"\n")
            if not _readable(connection, _SLOW) and (frozen := self._frozen()):
                if op in _ONLY_READS:
                    raise frozen
                print(f"{frozen}\nThis command is waiting for it.", file=sys.stderr)
            try:
                for line in lines:
                    answer = json.loads(line)
                    if answer.keys() == {"error", "status"}:
                        raise refusal(answer)
                    yield answer
            except ConnectionResetError:
                return

    def _frozen(self) -> FrozenRoomError | None:
        """Return the error for a room that answers nothing, or None if it is only busy."""
        import psutil

        address = read_address(self.paths.address)
        if address is None:
            return None  # It is stopping.
        name, pid = self.paths.name, address["pid"]
        with contextlib.suppress(psutil.Error, NoRoomError, ConnectionError):
            if psutil.Process(pid).status() == psutil.STATUS_STOPPED:
                return FrozenRoomError(
                    f"The room {name} is suspended. Let it run again with `kill -CONT {pid}`."
                )
            with self.connect() as probe:
                probe.sendall(b'{"op": "status"}\n')
                if not _readable(probe, _FROZEN):
                    return FrozenRoomError(
                        f"The room {name} has not answered for {_SLOW + _FROZEN:.0f} seconds. If "
                        f"it is not still starting, see {self.paths.log}, end it with "
                        f"`kill -9 {pid}` and start it again. No accepted message is lost."
                    )
        return None

    def _socket_path(self) -> str:
        if address := read_address(self.paths.address):
            return str(address["socket"])
        # An agent may have been given another HOME, under which the room's state is not.
        if os.environ.get("CONTROL_ROOM_CONFIG") == str(self.paths.config):
            return os.environ.get("CONTROL_ROOM_SOCKET", "/nonexistent")
        return str(self.paths.runtime("sock"))  # Its state may have been deleted under it.


def _readable(connection: socket.socket, seconds: float) -> bool:
    return bool(select.select([connection], [], [], seconds)[0])
