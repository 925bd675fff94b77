"""Writes a result of any size to a temporary file as JSON, for the control socket to send.

The room never holds such a result whole, and a slow client keeps no view of the database open.
"""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from control_room.base.errors import RoomError, explain

_MOST_IN_MEMORY = 4 << 20


class Spooled(NamedTuple):
    """A result as JSON, in a file that whoever sends it has to close."""

    file: IO[bytes]


def spool_list(items: Iterable[object]) -> Spooled:
    """Write the items as a JSON list. This blocks."""

    def pieces() -> Iterator[bytes]:
        yield b"["
        for number, item in enumerate(items):
            if number:
                yield b","
            yield msgspec.json.encode(item)
        yield b"]"

    return _spool(pieces())


def spool_text(parts: Iterable[str]) -> Spooled:
    """Write the parts as one JSON string. This blocks."""

    def pieces() -> Iterator[bytes]:
        yield b'"'
        for part in parts:
            yield msgspec.json.encode(part)[1:-1]
        yield b'"'

    return _spool(pieces())


def _spool(pieces: Iterable[bytes]) -> Spooled:
    try:
        with contextlib.ExitStack() as on_failure:
            file = on_failure.enter_context(tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY))
            for piece in pieces:  # `writelines` would keep all of them in memory first.
                file.write(piece)
            file.seek(0)
            on_failure.pop_all()
    except OSError as error:
        raise RoomError(explain(error, Path(tempfile.gettempdir()))) from None
    return Spooled(file)
