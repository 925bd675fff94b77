"""Defines the format of a pane's recording, and reads one.

A recording is a folder of segments, each named by the microsecond at which it starts. A segment is
`HEADER`, then records: the time as a double, a kind, a length, and that many bytes. It opens with a
picture of the whole screen, so any moment is at most one segment's worth of output away.
"""

from __future__ import annotations

import codecs
import json
import struct
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from control_room.base.errors import RoomError
from control_room.terminal.emulator import SYNCHRONIZED_OUTPUT, Emulator

HEADER = b"control-room recording 1\n"
SUFFIX = ".rec"
OUTPUT, SIZE, PICTURE = b"o", b"s", b"p"
"""A picture is output too, but for a terminal that has just been reset."""
RESET = b"\x18\x1bc"
_OPENING = 2
"""A segment's first records, its size and its picture, hold from its very start."""
_RECORD = struct.Struct("<dcI")

Record = tuple[float, bytes, bytes]


def name_for(start: float) -> str:
    return f"{int(start * 1e6):018}{SUFFIX}"


def pack(moment: float, kind: bytes, data: bytes) -> bytes:
    return _RECORD.pack(moment, kind, len(data)) + data


def unpack(path: Path) -> list[Record]:
    """Return a segment's records. A last record that a crash cut short is left out."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:  # It has just passed the room's retention.
        return []
    if not data.startswith(HEADER[: len(data)]):
        raise RoomError(f"{path} is damaged, or from a newer Control Room. Upgrade, or remove it.")
    found, at = [], len(HEADER)
    while at + _RECORD.size <= len(data):
        moment, kind, length = _RECORD.unpack_from(data, at)
        at += _RECORD.size + length
        if at <= len(data):
            found.append((moment, kind, data[at - length : at]))
    return found


def size_of(data: bytes) -> tuple[int, int]:
    columns, rows = map(int, data.split(b"x"))
    return columns, rows


class Recording:
    """Reads a recording, to show any moment of it or to export it."""

    def __init__(self, folder: Path) -> None:
        self._segments = sorted(folder.glob(f"*{SUFFIX}"))
        self._starts = [int(path.stem) / 1e6 for path in self._segments]
        self._loaded, self._next = -1, 0
        self._records: list[Record] = []

    @property
    def span(self) -> tuple[float, float] | None:
        """The times of the first and last record, or None if there is none."""
        if not self._segments:
            return None
        last = unpack(self._segments[-1])
        return self._starts[0], last[-1][0] if last else self._starts[-1]

    def show(self, emulator: Emulator, moment: float) -> None:
        """Make the emulator, which nothing else may write to, look as the pane did."""
        segment = bisect_right(self._starts, moment) - 1
        if segment != self._loaded or (self._next and self._records[self._next - 1][0] > moment):
            if segment != self._loaded:
                self._records = unpack(self._segments[segment]) if segment >= 0 else []
            self._loaded, self._next = segment, 0
            emulator.feed(RESET)
        end = bisect_right(self._records, moment, key=lambda record: record[0])
        end = min(max(end, _OPENING), len(self._records))
        for _, kind, data in self._records[self._next : end]:
            if kind == SIZE:
                emulator.resize(*size_of(data))
            else:
                emulator.feed(RESET + data if kind == PICTURE else data)
        self._next = end
        emulator.clear_mode(SYNCHRONIZED_OUTPUT)

    def asciicast(self, title: str) -> Iterator[str]:
        """Yield the recording as the lines of an asciicast file, version 2."""
        began, decoder = None, codecs.getincrementaldecoder("utf-8")("replace")
        for moment, kind, data in (record for path in self._segments for record in unpack(path)):
            if began is None:
                began, (width, height) = moment, size_of(data)
                header = {"version": 2, "width": width, "height": height, "timestamp": int(moment)}
                yield json.dumps(header | {"title": title})
            elif kind == SIZE:
                yield json.dumps([round(moment - began, 6), "r", data.decode()])
            else:
                text = decoder.decode(RESET + data if kind == PICTURE else data)
                yield json.dumps([round(moment - began, 6), "o", text])
