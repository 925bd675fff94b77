"""Reads and writes an attached terminal.

Nothing here waits for it, so a frozen link never holds up the room.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

from control_room.base import terminal_modes
from control_room.terminal.input import Answer, Decoder, Input
from control_room.terminal.styles import depth_of
from control_room.terminal.writer import NonBlockingWriter

_FALLBACK_SIZE = (80, 24)
_LARGEST = (1000, 500)


def _ignore(*_: object) -> None:
    """Do nothing. This is the default for every callback."""


class Client(NonBlockingWriter):
    """Uses the terminal that an `attach` process passed over, and sends that process commands."""

    def __init__(self, connection: socket.socket, terminal: int, env: dict[str, str]) -> None:
        super().__init__(terminal)
        self.depth = depth_of(env)
        self.term = env.get("TERM", "")
        self.pane = env.get("pane", "")
        """The agent whose pane the person has asked for from another room, if any."""
        self.host = env.get("host", "").partition(".")[0]
        """This machine's name, if the person has come from a room that links this one."""
        self._on_input: Callable[[list[Input]], None] = _ignore
        self.on_resize: Callable[[], None] = _ignore
        """Also called when the terminal's content can no longer be trusted."""
        self.on_gone: Callable[[], None] = _ignore
        self._connection = connection
        self._decoder = Decoder()
        self._timer: asyncio.TimerHandle | None = None
        self._edited: asyncio.Future[bool] | None = None
        self._vanished = False
        self._unanswered = 0
        self._commands: list[asyncio.Task[None]] = []
        os.set_blocking(terminal, False)

    @property
    def size(self) -> tuple[int, int]:
        with contextlib.suppress(OSError):
            columns, rows = os.get_terminal_size(self._fd)
            if columns and rows:
                return min(columns, _LARGEST[0]), min(rows, _LARGEST[1])
        return _FALLBACK_SIZE

    def open(self) -> None:
        self._send_command(shown=True)
        self._loop.add_reader(self._connection, self._read_connection)
        self._take_over()

    async def close(self, result: dict[str, object]) -> None:
        """Leave the terminal alone from now on. The client restores it, unless it was killed."""
        self._stop_io()
        self._loop.remove_reader(self._connection)
        self._on_input = self.on_resize = self.on_drained = self.on_gone = _ignore
        if self._vanished:
            self._send(terminal_modes.LEAVE)
        os.close(self._fd)
        self._send_command(**result, unanswered=self._unanswered)
        try:
            await asyncio.wait(self._commands, timeout=1)
        finally:
            for command in self._commands:
                command.cancel()
            self._connection.close()

    # The terminal

    def listen(self, on_input: Callable[[list[Input]], None]) -> None:
        """Start reading the terminal. What it sent earlier has waited unread."""
        self._on_input = on_input
        self._loop.add_reader(self._fd, self._read)

    def ask_for_receipt(self) -> None:
        """Ask the terminal to confirm that it has drawn this far.

        Its `done` comes after any key that was pressed before then.
        """
        if self._in_use:
            self._unanswered += 1
        self.write(terminal_modes.LAST_QUESTION)

    def _take_over(self) -> None:
        self._in_use, self._unanswered = True, 0
        self.write(terminal_modes.ENTER + terminal_modes.QUESTIONS)

    def _stop_io(self) -> None:
        super()._stop_io()
        if self._timer:
            self._timer.cancel()

    def _read(self) -> None:
        try:
            data = os.read(self._fd, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._stop_io()
            self.on_gone()
            return
        if self._timer:
            self._timer.cancel()
            self._timer = None
        events = self._decoder.feed(data)
        if self._unanswered:
            self._unanswered = max(0, self._unanswered - events.count(Answer("done")))
        if (patience := self._decoder.patience) is not None:
            self._timer = self._loop.call_later(patience, self._give_up)
        self._on_input(events)

    def _give_up(self) -> None:
        self._on_input(self._decoder.give_up())

    # The attach process

    def copy(self, text: str) -> None:
        """Put text on the user's clipboard. The terminal does it, so it works over SSH."""
        self.write(b"\x1b]52;c;%s\x07" % base64.b64encode(text.encode(errors="replace")))
        self._send_command(copy=text)

    async def edit(self, text: str) -> str | None:
        """Open text in the user's editor, and return the result, or None if that failed."""
        folder = await asyncio.to_thread(tempfile.mkdtemp, prefix="control-room-")
        file = Path(folder, "edit.txt")
        try:
            await asyncio.to_thread(file.write_bytes, text.encode(errors="replace"))
            if not await self.edit_file(str(file)):
                return None
            return (await asyncio.to_thread(file.read_bytes)).decode(errors="replace")
        except OSError:
            return None
        finally:
            # If the screen is closing under the editor, the person must still be able to save.
            if not (self._edited and self._edited.cancelled()):
                shutil.rmtree(folder, ignore_errors=True)

    async def edit_file(self, path: str) -> bool:
        """Give the terminal to the user's editor with a file, and return whether it succeeded."""
        self._stop_io()
        self._edited = self._loop.create_future()
        self._send_command(edit=path)
        done = await self._edited
        self._take_over()
        self.listen(self._on_input)
        self.on_resize()
        return done

    def _send_command(self, **command: object) -> None:
        async def send(earlier: list[asyncio.Task[None]]) -> None:
            await asyncio.gather(*earlier)
            with contextlib.suppress(OSError):
                await self._loop.sock_sendall(
                    self._connection, json.dumps(command).encode() + b"\n"
                )

        self._commands = [task for task in self._commands if not task.done()]
        self._commands.append(self._loop.create_task(send(self._commands[-1:])))

    def _read_connection(self) -> None:
        try:
            codes = self._connection.recv(256)
        except BlockingIOError:
            return
        except OSError:
            codes = b""
        if not codes or b"d" in codes:
            self._vanished = not codes
            self._loop.remove_reader(self._connection)
            self.on_gone()
        if b"w" in codes:
            self.on_resize()
        if self._edited and not self._edited.done() and (b"e" in codes or b"x" in codes):
            self._edited.set_result(b"e" in codes)
