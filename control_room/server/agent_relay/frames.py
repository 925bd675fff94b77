"""Encodes and decodes protocol v1's frames: a 4-byte length, then a JSON envelope. No I/O."""

from __future__ import annotations

import builtins
import itertools
import secrets
import time
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from control_room.base.errors import RoomError
from control_room.model import Json
from control_room.server.decoding import read_json

MAX_FRAME = 1 << 20
HEARTBEAT = 5.0
T = TypeVar("T")
Word = Annotated[str, Meta(min_length=1, max_length=256)]

_PREFIX = secrets.token_hex(4)
_numbers = itertools.count()


class BadFrame(RoomError):
    """Says that a connection's stream cannot be read any further."""


class Envelope(Struct):
    """Holds one frame from a client."""

    type: str
    id: Annotated[str, Meta(max_length=256)] | int = ""
    payload: Json | None = None
    sender: str | None = field(name="from", default=None)
    to: str | None = None
    topic: Word | None = None
    payload_meta: Json | None = None

    def read(self, shape: builtins.type[T]) -> T:
        """Return the payload as `shape`. A null counts as an absent field."""
        fields = {key: value for key, value in (self.payload or {}).items() if value is not None}
        return checked(fields, shape, f"{self.type}'s payload")


_encode = msgspec.json.Encoder().encode


def checked(value: object, shape: type[T], what: str) -> T:
    """Convert a value to `shape`, or raise a RoomError that names `what`."""
    try:
        return msgspec.convert(value, shape)
    except ValueError as error:
        raise RoomError(f"{what} is wrong: {error}.") from None


def take(buffer: bytearray) -> tuple[Envelope, int] | None:
    """Remove the first frame, and return it with its size. None if it has not all arrived."""
    if len(buffer) < 4:
        return None
    size = int.from_bytes(buffer[:4])
    if not 0 < size <= MAX_FRAME:
        raise BadFrame(
            f"A frame claims {size} bytes. Each is a 4-byte big-endian length, of at most "
            f"{MAX_FRAME}, and then that much JSON."
        )
    if len(buffer) < 4 + size:
        return None
    data = bytes(buffer[4 : 4 + size])
    del buffer[: 4 + size]
    try:
        return msgspec.convert(read_json(data), Envelope), size
    except ValueError as error:
        raise BadFrame(f"A frame is no envelope: {error}.") from None


def frame(type: str, payload: object, id: str | int | None = None, **fields: Any) -> bytes:
    """Encode a frame. Raise RoomError if it is larger than a client accepts."""
    id = f"{_PREFIX}-{next(_numbers)}" if id is None else id
    envelope = {"v": 1, "type": type, "id": id, "ts": now_ms(), "payload": payload}
    data = _encode(envelope | present(fields))
    if len(data) > MAX_FRAME:
        raise RoomError("It does not fit in a frame of 1 MB. Send the path of a file instead.")
    return len(data).to_bytes(4) + data


def present(fields: Json) -> Json:
    """Return the fields whose value is not None."""
    return {key: value for key, value in fields.items() if value is not None}


def now_ms() -> int:
    return time.time_ns() // 1_000_000
