"""Asking a running room for something."""

from __future__ import annotations

import contextlib
import json
import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from control_room.errors import NoRoomError, RoomError
from control_room.paths import RoomPaths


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
        """Each line of the answer, until the room hangs up."""
        with self.connect() as connection, connection.makefile("rb") as lines:
            with contextlib.suppress(BrokenPipeError):  # It refused early, and has said why.
                connection.sendall(json.dumps({"op": op, **fields}).encode() + b"\n")
            try:
                for line in lines:
                    answer = json.loads(line)
                    if answer.keys() == {"error", "status"}:
                        raise refusal(answer)
                    yield answer
            except ConnectionResetError:
                return

    def _socket_path(self) -> str:
        if address := read_address(self.paths.address):
            return str(address["socket"])
        # An agent may have been given another HOME, under which the room's state is not.
        if os.environ.get("CONTROL_ROOM_CONFIG") == str(self.paths.config):
            return os.environ.get("CONTROL_ROOM_SOCKET", "/nonexistent")
        return str(self.paths.runtime("sock"))  # Its state may have been deleted under it.
