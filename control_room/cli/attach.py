"""Hands this terminal to a room, and restores it afterwards whatever happens.

The room reads and writes the terminal itself, so no key passes through this process. It tells the
room of a new size, and does what only a process of the user's own login can: run their editor, and
reach their clipboard.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import signal
import socket
import sys
import termios
import time
import tty
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from control_room.base import terminal_modes
from control_room.base.errors import RoomError, UsageError, explain
from control_room.base.paths import RoomPaths
from control_room.base.text import clean
from control_room.cli.client import Client, refusal

_PASSED = ("TERM", "COLORTERM", "NO_COLOR", "TERM_PROGRAM", "SSH_AUTH_SOCK", "TMUX")
_PROBE_WAIT = 0.2
_LINK_WAIT = 2.0


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"


def require_terminal() -> None:
    if not has_terminal():
        raise UsageError("Showing a room needs a terminal. To start one without, add -d.")


@contextlib.contextmanager
def unechoed() -> Iterator[None]:
    """Turn echo off while a room starts, so late answers to the probe wait unseen for it.

    The usual prefix is also the terminal's key for SIGQUIT, so that key is turned off too.
    """
    before, quiet = termios.tcgetattr(0), termios.tcgetattr(0)
    quiet[3] &= ~termios.ECHO
    quiet[6][termios.VQUIT] = os.fpathconf(0, "PC_VDISABLE")
    termios.tcsetattr(0, termios.TCSANOW, quiet)
    when = termios.TCSAFLUSH
    try:
        yield
        when = termios.TCSANOW
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, when, before)


def probe() -> bytes:
    """Return the terminal's answers about its colours, which agents ask for as they start."""
    with _raw():
        os.write(1, terminal_modes.QUESTIONS)
        return _read_answers(1, _LINK_WAIT if "SSH_CONNECTION" in os.environ else _PROBE_WAIT)


def _read_answers(count: int, wait: float) -> bytes:
    """Read until the last question has `count` answers. One left unread would show as text."""
    answers, deadline = b"", time.monotonic() + wait
    with contextlib.suppress(OSError):
        while len(re.findall(rb"\x1b\[\?[\d;]*c", answers)) < count:
            if not select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
                break
            if not (piece := os.read(0, 4096)):
                break
            answers += piece
    return answers


def attach(client: Client, visit: str | None = None) -> None:
    """Show a room in this terminal, and then any other room or timeline that is chosen.

    `visit` is given for a person who comes from a room that links this one, and returns there.
    It names the agent whose pane they asked for, or is empty.
    """
    pane, host = visit or "", "" if visit is None else socket.gethostname()
    while True:
        last, pane = _hand_over_terminal(client.connect(), client.paths, pane=pane, host=host), ""
        if "replay" in last:
            replay(client.paths, last["replay"])
        elif "switch" in last:
            client = Client(RoomPaths(Path(last["switch"])))
        elif "visit" in last:
            _show_linked_room(json.loads(last["visit"]), client.paths.root)
            with contextlib.suppress(RoomError):  # The person may have mended the link there.
                client.call("reconnect", room=last["room"])
        else:
            with contextlib.suppress(OSError):  # The window may be gone.
                if visit is None:
                    print(clean(last["result"]), flush=True)
            return


def _show_linked_room(argv: list[str], folder: Path) -> None:
    """Run the command that shows a linked room. If it fails, leave its last words to be read."""
    import subprocess

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    cooked = termios.tcgetattr(0)
    try:
        if subprocess.call(argv, cwd=folder) == 0:
            return
    except OSError as error:
        print(explain(error))
    termios.tcsetattr(0, termios.TCSAFLUSH, cooked)
    # A cut connection leaves the far screen's modes on. Leaving them must not move the cursor.
    os.write(1, b"\x1b7" + terminal_modes.LEAVE)
    print("\nThe linked room could not be shown, or its connection ended. Enter returns.")
    sys.stdin.readline()


def replay(paths: RoomPaths, at: str) -> None:
    import subprocess

    ours, theirs = socket.socketpair()
    argv = [sys.executable, "-P", "-m", "control_room.ui.replay", str(paths.config)]
    with theirs:
        viewer = subprocess.Popen(
            [*argv, str(theirs.fileno()), at],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    with viewer:
        _hand_over_terminal(ours, paths)


def _hand_over_terminal(
    connection: socket.socket, paths: RoomPaths, **visit: str
) -> dict[str, Any]:
    env = {name: os.environ[name] for name in _PASSED if name in os.environ} | visit
    request = json.dumps({"op": "attach", "env": env}).encode() + b"\n"
    with connection as room, _reopened_terminal() as terminal, _raw() as cooked:

        def tell(word: bytes) -> None:
            with contextlib.suppress(OSError):
                room.send(word)

        signal.signal(signal.SIGWINCH, lambda *_: tell(b"w"))
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: tell(b"d"))
        socket.send_fds(room, [request], [terminal])
        last = _serve(room, cooked)
        _read_answers(last.get("unanswered", 0) if last else 0, _LINK_WAIT)
    if last is None:
        raise RoomError(
            f"The room ended unexpectedly. See {paths.log}\n"
            "`control-room` starts it again, and brings the team back."
        )
    if "error" in last:
        raise refusal(last)
    return last


def _serve(room: socket.socket, cooked: list[Any]) -> dict[str, Any] | None:
    """Carry out the room's requests, and return its final message if it sent one."""
    shown = False
    try:
        with contextlib.suppress(ConnectionError):
            for line in room.makefile("rb"):
                order = json.loads(line)
                if "shown" in order:
                    shown = True
                elif "copy" in order:
                    _copy(order["copy"])
                elif "edit" in order:
                    word = b"e" if _edit(order["edit"], cooked) else b"x"
                    try:
                        room.send(word)
                    except ConnectionError:  # It has let go meanwhile, and its next line says why.
                        shown = False
                        print(f"Your edit was not used. It is in {order['edit']}", end="\r\n")
                else:
                    return dict(order)
        return None
    finally:
        if shown:
            with contextlib.suppress(OSError):
                os.write(1, terminal_modes.LEAVE)


def _edit(path: str, cooked: list[Any]) -> bool:
    import subprocess

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    os.write(1, terminal_modes.LEAVE)
    termios.tcsetattr(0, termios.TCSAFLUSH, cooked)
    interrupt = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", path]) == 0
    finally:
        signal.signal(signal.SIGINT, interrupt)
        tty.setraw(0)


def _copy(text: str) -> None:
    """Put text on the local clipboard, since some terminals ignore the request to copy."""
    import subprocess

    from control_room.base import system

    quiet, data = subprocess.DEVNULL, text.encode(errors="replace")
    for argv in [] if "SSH_CONNECTION" in os.environ else system.clipboards(os.environ):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            subprocess.run(argv, input=data, stdout=quiet, stderr=quiet, timeout=2, check=True)
            return


@contextlib.contextmanager
def _raw() -> Iterator[list[Any]]:
    cooked = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield cooked
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSAFLUSH, cooked)


@contextlib.contextmanager
def _reopened_terminal() -> Iterator[int]:
    """Open the terminal anew, so that the room's non-blocking mode does not reach the shell."""
    blocking = os.get_blocking(0)
    try:
        # macOS cannot wait on /dev/tty, only on the terminal's own name.
        name = os.ttyname(1 if os.ttyname(0) == "/dev/tty" else 0)
        terminal = os.open(name, os.O_RDWR | os.O_NOCTTY)
    except OSError:  # After `su`, the terminal is someone else's to open.
        terminal = os.dup(0)
    try:
        yield terminal
    finally:
        os.close(terminal)
        with contextlib.suppress(OSError):
            os.set_blocking(0, blocking)
