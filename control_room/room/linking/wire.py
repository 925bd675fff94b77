"""Sends and receives the frames of one link, and notices when the link has died."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping

import msgspec

from control_room.base.errors import RoomError
from control_room.base.json_limits import check_json
from control_room.base.text import excerpt
from control_room.model.links import STOPPED
from control_room.room.linking.frames import Beat, Frame, Goodbye

MAX_FRAME = 16 << 20
BEAT_EVERY = 4.0
SILENCE = 12.0
"""Seconds without a byte after which a link counts as dead."""
_LONGEST_REFUSAL = 1000
_GOODBYE_WAIT = 2.0
_MOST_UNSENT = 4 * MAX_FRAME
_LARGE_FRAME = 1 << 18

Kinds = Mapping[str, type[Frame]]


class LinkError(RoomError):
    """A link has ended, or could not be made."""


class ClosedError(LinkError):
    """The other end has hung up."""


class StoppedError(LinkError):
    """The other room has said goodbye."""

    def __init__(self, goodbye: Goodbye) -> None:
        super().__init__(STOPPED)
        self.goodbye = goodbye


class _Head(msgspec.Struct):
    frame: str = ""
    error: str | None = None
    """A line with no `frame` is a refusal by the far room, or by the command that reaches it."""


def by_tag(*kinds: type[Frame]) -> dict[str, type[Frame]]:
    return {str(kind.__struct_config__.tag): kind for kind in kinds}


def decode(line: bytes, kinds: Kinds) -> Frame:
    """Return a line's frame. Raises LinkError for a refusal, and for all that is not of `kinds`."""
    try:
        check_json(line)
        head = msgspec.json.decode(line, type=_Head)
        if not head.frame and head.error:
            raise LinkError(excerpt(head.error, _LONGEST_REFUSAL))
        if head.frame == Goodbye.__struct_config__.tag:
            raise StoppedError(msgspec.json.decode(line, type=Goodbye))
        if head.frame not in kinds:
            raise ValueError(f"a frame of the kind {head.frame!r}")
        return msgspec.json.decode(line, type=kinds[head.frame])
    except ValueError as error:
        raise LinkError(
            f"It sent what this room does not take ({excerpt(str(error), 200)}). "
            "Install the same version of Control Room for both rooms."
        ) from None


class Wire:
    """One open link. Sending never waits, so a slow link delays nothing else."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._unread = bytearray()
        self._next_beat: asyncio.TimerHandle | None = None

    def send(self, *frames: Frame) -> None:
        """Queue frames in one write. Raises RoomError, and sends none, if one is too large."""
        lines = [msgspec.json.encode(frame) for frame in frames]
        if any(len(line) > MAX_FRAME for line in lines):
            raise RoomError(f"This is over {MAX_FRAME >> 20} MB, which is too large for a link.")
        if self._writer.transport.get_write_buffer_size() > _MOST_UNSENT:
            self._reader.set_exception(LinkError("It has fallen too far behind in reading."))
        elif not self._writer.is_closing():
            self._writer.write(b"\n".join([*lines, b""]))

    async def drain(self) -> None:
        """Wait until little is left to send, or the link has ended."""
        with contextlib.suppress(OSError, LinkError):
            await self._writer.drain()

    def start_beating(self) -> None:
        self.send(Beat())
        self._next_beat = asyncio.get_running_loop().call_later(BEAT_EVERY, self.start_beating)

    async def receive(self, kinds: Kinds, patience: float = SILENCE) -> Frame:
        """Return the next frame. Raises LinkError, saying why, if none can come."""
        line = await self.read_line(patience)
        if len(line) < _LARGE_FRAME:
            return decode(line, kinds)
        return await asyncio.to_thread(decode, line, kinds)

    async def read_line(self, patience: float) -> bytes:
        await asyncio.sleep(0)  # A flood of frames must leave the loop time for other work.
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            if searched > MAX_FRAME:
                raise LinkError(f"It sent a line of over {MAX_FRAME >> 20} MB.")
            self._unread += await self._read(patience)
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    async def say_goodbye(self, goodbye: Goodbye) -> None:
        """Send a last frame, and give the other end a moment to take it and hang up."""
        self.send(goodbye)
        with contextlib.suppress(LinkError, TimeoutError):
            async with asyncio.timeout(_GOODBYE_WAIT):
                while True:
                    await self._read(SILENCE)

    def close(self) -> None:
        """Hang up. What the system has not taken yet is dropped, and so is what is unread."""
        self._unread.clear()
        self._reader.set_exception(ClosedError("The connection was closed."))
        if self._next_beat:
            self._next_beat.cancel()
        self._writer.transport.abort()

    async def _read(self, patience: float) -> bytes:
        try:
            async with asyncio.timeout(patience):
                piece = await self._reader.read(1 << 16)
        except TimeoutError:
            raise LinkError(f"It has not answered for {patience:.0f} seconds.") from None
        except OSError:
            piece = b""
        if not piece:
            raise ClosedError("The connection was closed.")
        return piece
