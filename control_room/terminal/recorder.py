"""Records what a pane shows. It never sees a key: only output, and only after the emulator has.

Records are gathered in memory and written once a second, off the loop. Of a flood, only a picture
is kept for each of those seconds, so that it neither slows the room nor pushes the rest out.
"""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from pathlib import Path

from control_room.terminal import ghostty, recording
from control_room.terminal.ghostty import ffi, lib
from control_room.terminal.pane import Pane
from control_room.terminal.recording import OUTPUT, PICTURE, SIZE, pack

EVERY = 1.0
FLOOD = 1 << 18
SEGMENT_BYTES = 1 << 19
SEGMENT_SECONDS = 3600

Write = Callable[[Path, bytes], None]


class Recorder:
    """Writes one pane's output and size changes to the segments of a recording."""

    def __init__(self, pane: Pane, folder: Path, write: Write) -> None:
        self._pane = pane
        self._folder = folder
        self._write = write
        self._pending = bytearray()
        self._flooded = False
        self._timer: asyncio.TimerHandle | None = None
        self._size = 0
        self._kept = 0
        """How much of what is pending opens a segment, and so must outlast a flood."""
        self._began = 0.0
        self._begin_segment()
        pane.emulator.on_fed = self._fed
        pane.emulator.on_resized = self._resized

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._flush(last=True)
        self._pane.emulator.on_fed = lambda _: None
        self._pane.emulator.on_resized = lambda: None

    def _fed(self, data: bytes) -> None:
        if len(self._pending) > FLOOD:
            self._flooded = True
        else:
            self._add(OUTPUT, data)

    def _resized(self) -> None:
        self._add(SIZE, b"%dx%d" % self._pane.size)

    def _add(self, kind: bytes, data: bytes) -> None:
        self._pending += pack(time.time(), kind, data)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(EVERY, self._flush)

    def _flush(self, *, last: bool = False) -> None:
        if self._flooded:
            self._flooded, self._pending = False, self._pending[: self._kept]
            self._take_picture()
        self._timer, self._kept = None, 0
        if self._pending:
            self._write(self._file, bytes(self._pending))
            self._size += len(self._pending)
            self._pending.clear()
        full = self._size > SEGMENT_BYTES or time.time() - self._began > SEGMENT_SECONDS
        if full and not last and self._pane.emulator.get("VT_GROUND", "bool"):
            self._begin_segment()

    def _begin_segment(self) -> None:
        self._began = time.time()
        self._file = self._folder / recording.name_for(self._began)
        self._pending += recording.HEADER
        self._take_picture()
        self._kept = len(self._pending)
        self._size = -self._kept

    def _take_picture(self) -> None:
        self._resized()
        self._add(PICTURE, picture(self._pane))


def picture(pane: Pane) -> bytes:
    """Return output that brings a reset terminal to the pane's screen, modes and cursor."""
    emulator, (columns, rows) = pane.emulator, pane.size
    screen = ghostty.sized("GhosttySelection")
    screen.start, screen.end = emulator.ref(0, 0)[0], emulator.ref(columns - 1, rows - 1)[0]
    options = ghostty.sized("GhosttyFormatterTerminalOptions")
    options.emit, options.selection, extra = lib.GHOSTTY_FORMATTER_FORMAT_VT, screen, options.extra
    extra.size, extra.screen.size = ffi.sizeof(extra), ffi.sizeof(extra.screen)
    extra.modes = extra.scrolling_region = True
    extra.screen.cursor = extra.screen.style = extra.screen.charsets = True
    out = ffi.new("GhosttyFormatter*")
    ghostty.check(lib.ghostty_formatter_terminal_new(ffi.NULL, out, emulator.handle, options[0]))
    try:
        return ghostty.read_buffer(
            lambda buffer, *rest: lib.ghostty_formatter_format_buf(
                out[0], ffi.cast("uint8_t*", buffer), *rest
            ),
            1 << 16,
        )
    finally:
        lib.ghostty_formatter_free(out[0])


def append(path: Path, data: bytes) -> None:
    """Append to a segment that only the user can read. This blocks."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
