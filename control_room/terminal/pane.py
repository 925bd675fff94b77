"""Joins a terminal emulator to the program that runs in it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

from control_room.terminal import piped
from control_room.terminal.child import Child, spawn
from control_room.terminal.emulator import BRACKETED_PASTE, Emulator
from control_room.terminal.foreground import Program
from control_room.terminal.processes import ProcessTree

# A program that asks questions and never reads the answers must not fill our memory.
_MOST_UNREAD = 4 << 20


def _ignore(*_: object) -> None:
    """Do nothing. This is the default for every callback."""


class Pane:
    """Holds an emulator and its process. It outlives the process, and can be started again."""

    def __init__(self, *, cols: int = 120, rows: int = 40, scrollback: int = 10_000) -> None:
        self.on_output: Callable[[], None] = _ignore
        self.on_input: Callable[[], None] = _ignore
        """The operator pressed a key or pasted."""
        self.before_enter: Callable[[], asyncio.Future[None] | None] = lambda: None
        """Returns what the operator's Enter must wait for, with all input after it, or None."""
        self._held: bytearray | None = None
        self.last_key = b""
        """The bytes of that key or paste."""
        self.on_keys: Callable[[bytes], None] = _ignore
        """What the operator typed while no program was there to read it."""
        self.on_status: Callable[[dict[str, str]], None] = _ignore
        """The program sent an OSC 7501 report."""
        self.on_exit: Callable[[int], None] = _ignore
        """Called after the last output, with the exit status, or minus the signal."""
        self.on_change: Callable[[], None] = _ignore
        """The screen may look different. This one belongs to the view."""
        self.watchers: set[Callable[[], None]] = set()
        """Called like `on_change`, for other viewers of the pane."""
        self.last_output = 0.0
        self.last_input = 0.0
        self.entered = False
        """Whether the operator's last key was Enter."""
        self.emulator = Emulator(cols, rows, scrollback)
        self.emulator.on_reply = self.reply
        self.emulator.on_status = lambda report: self.on_status(report)
        self._child: Child | None = None
        self._tree = ProcessTree()
        self._changing = asyncio.Lock()

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    @property
    def running(self) -> bool:
        return self._child is not None

    @property
    def title(self) -> str:
        return self.emulator.title

    @property
    def bracketed_paste(self) -> bool:
        return self.emulator.mode(BRACKETED_PASTE)

    @property
    def line_mode(self) -> bool:
        """Whether the kernel collects input into lines, and so limits their length."""
        return self._child is not None and self._child.line_mode

    @property
    def cursor(self) -> tuple[int, int]:
        return self.emulator.cursor

    @property
    def size(self) -> tuple[int, int]:
        return self.emulator.size

    async def start(self, argv: list[str], *, env: dict[str, str], cwd: Path) -> None:
        """Run a program below whatever the last one left. Raises OSError if it cannot run."""
        # A fork cannot be cancelled, so its result has to be kept for stop() to find.
        await asyncio.shield(self._start(argv, env, cwd))

    async def run(
        self, argv: list[str], env: dict[str, str], cwd: Path, input: str | None
    ) -> piped.Piped:
        """Run a program that belongs to this pane, but does not get its terminal."""

        async def start(tree: ProcessTree) -> piped.Piped:
            async with self._changing:
                made = await tree.start(lambda: piped.spawn(argv, env, cwd, input, tree))
                return piped.Piped(*made, tree)

        return await asyncio.shield(start(self._tree))

    async def stop(self) -> None:
        """End all that this pane has ever started. `on_exit` has been called on return."""
        async with self._changing:
            child = self._child
            await self._tree.end(self.pid)
            if child:
                await asyncio.shield(child.finished)

    def close(self) -> None:
        """Free the emulator. Stop the pane first."""
        self.emulator.close()

    def owns(self, pid: int) -> bool:
        """Return whether this pane started a process, even one that has outlived its parents."""
        return self._tree.includes(pid)

    def programs(self) -> list[Program]:
        """Return the programs that may get what is typed this instant."""
        return self._child.programs() if self._child else []

    def continue_program(self) -> None:
        """Let a program that has suspended itself run again, as a shell's `fg` would."""
        if self._child:
            with contextlib.suppress(OSError):
                os.killpg(self._child.pid, signal.SIGCONT)

    def write(self, data: bytes) -> None:
        """Queue input for the program."""
        if self._held is not None:
            self._held += data
        elif self._child:
            self._child.write(data)

    def hold_input(self, until: asyncio.Future[None]) -> None:
        """Keep all input from the program until a future is done, unless it is kept already."""
        if self._held is not None:
            return
        child = self._child
        self._held = held = bytearray()

        def release(_: object) -> None:
            self._held = None
            if self._child is child:
                self.write(bytes(held))

        until.add_done_callback(release)

    def type(self, data: bytes) -> None:
        """Queue input that came from the operator's keyboard."""
        if self._child:
            if self._held is None and (b"\r" in data or b"\x1b[13u" in data):
                wait = self.before_enter()
                if wait:
                    self.hold_input(wait)
            self.write(data)
            self._child.expect_echo()
        else:
            self.on_keys(data)
        self.last_input = time.monotonic()
        self.entered = data.endswith((b"\r", b"\x1b[13u"))
        self.last_key = data
        self.on_input()

    def reply(self, data: bytes) -> None:
        """Queue input that the terminal itself produced, unless the program is not reading."""
        if self._child and self._child.backlog < _MOST_UNREAD:
            self._child.write(data)

    def notice(self, text: str) -> None:
        """Show a message from the room itself, in bold."""
        if not self.running:
            self.emulator.restore_defaults()
        self.show(text, "0;1")

    def show(self, text: str, sgr: str) -> None:
        """Show text, which cannot act as a control sequence."""
        self.emulator.print(text, sgr)
        self._changed()

    def show_more(self, text: str) -> None:
        """Show text as `show` does, but from the cursor on, and without ending its line."""
        self.emulator.print_more(text)
        self._changed()

    def resize(self, cols: int, rows: int) -> None:
        size = (max(cols, 2), max(rows, 1))  # A wide character needs two columns.
        if size != self.size:
            # The kernel first: the emulator may tell the program, which will then ask it.
            if self._child:
                self._child.resize(*size, self.emulator.appearance.cell_pixels)
            self.emulator.resize(*size)
            self._changed()

    def text(self, history: bool = False) -> str:
        """Return the screen as text. `history` adds the scrollback, and joins wrapped lines."""
        return self.emulator.text(history)

    def line(self, y: int, *, faint: bool = True) -> str:
        """Return one row.

        Without `faint`, dim cells, which CLIs use for placeholders, are blank.
        """
        return self.emulator.line(y, faint=faint)

    async def _start(self, argv: list[str], env: dict[str, str], cwd: Path) -> None:
        async with self._changing:
            if self._child:
                raise RuntimeError("the pane is already running a program")
            tree, size = self._tree, self.size
            process = await tree.start(lambda: spawn(argv, env, cwd, size, tree))
            self.emulator.restore_defaults()
            self.emulator.feed(b"\x1b]2;\x07")
            self.last_output = time.monotonic()
            self._child = Child(process, tree, self._received, self._exited)
            self._child.resize(*self.size, self.emulator.appearance.cell_pixels)
            self._changed()

    def _received(self, data: bytes) -> None:
        if not self.emulator.closed:
            self.last_output = time.monotonic()
            self.emulator.feed(data)
            self._changed()
            self.on_output()

    def _changed(self) -> None:
        self.on_change()
        for watcher in self.watchers:
            watcher()

    def _exited(self, status: int) -> None:
        self._child = None
        self.on_exit(status)
