"""Holds everything that differs between Linux and macOS. No other module asks which it is on."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import html
import os
import resource
import select
import signal
import socket
import struct
import sys
from collections.abc import Mapping
from pathlib import Path

HAS_OLD_BASH = sys.platform == "darwin"
"""Whether the system comes with bash 3.2, which reads some lines differently."""
_ENOUGH_FILES = 1024


def allow_enough_files() -> None:
    """Raise the limit on open files. macOS starts at 256, and each agent takes several."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < _ENOUGH_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(_ENOUGH_FILES, hard), hard))


def _children_by_search(pid: int) -> list[int]:
    import psutil

    return [child.pid for child in psutil.Process(pid).children()]


MACOS = sys.platform == "darwin"

if sys.platform == "linux":
    LONGEST_SOCKET = 107
    """Bytes in the path of a Unix socket."""
    LONGEST_LINE = 4000
    """Bytes that a terminal in line mode is sure to keep."""

    _PR_SET_CHILD_SUBREAPER = 36
    _RLIMIT_LOCKS = 10  # Ignored since Linux 2.4, yet inherited, and readable from outside.
    _prctl = ctypes.CDLL(None).prctl  # Looked up now, because that is not safe after a fork.

    CAN_MARK = resource.getrlimit(_RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY

    def set_mark(mark: int) -> None:
        """Give this process a number that all its descendants will carry."""
        resource.setrlimit(_RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))

    def mark_of(pid: int) -> int:
        try:
            return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
        except OSError:
            return 0

    def adopt_orphans(*, adopt: bool = True) -> None:
        """Become the parent of any descendant that loses its own, or stop doing so."""
        _prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)

    def may_have_dead_orphans() -> bool:
        try:
            return bool(os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        except ChildProcessError:
            return False

    def _status_fields(pid: int) -> list[bytes]:
        """Return the fields of a process's `stat` that follow its name."""
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()

    def parent_of(pid: int) -> int:
        """Return a process's parent. Raises OSError or psutil.Error if it has ended."""
        return int(_status_fields(pid)[1])

    def has_variable(pid: int, name: str, value: str) -> bool:
        """Return whether a process started with this variable. Raises OSError or psutil.Error."""
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            return os.fsencode(f"{name}={value}") in file.read().split(b"\0")

    def children_of(pid: int) -> list[int]:
        """Return a process's children. Raises OSError or psutil.Error if it has ended."""
        if not Path("/proc/thread-self/children").exists():  # An option of the kernel.
            return _children_by_search(pid)
        children: list[int] = []
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                children += map(int, (thread / "children").read_bytes().split())
        return children

    def reads_terminal(pid: int) -> bool:
        """Return whether a process's input is a terminal, and it is not in the background."""
        fields = _status_fields(pid)
        group, foreground = int(fields[2]), int(fields[5])
        if foreground not in (group, -1):
            return False
        try:
            source = str(Path(f"/proc/{pid}/fd/0").readlink())
        except PermissionError:  # Another user's process, as under sudo.
            return foreground == group
        return source.startswith(("/dev/pts/", "/dev/tty"))

    def exit_descriptor(pid: int) -> int:
        """Return a descriptor that becomes readable when the process ends."""
        return os.pidfd_open(pid)

    def keep_last_output() -> None:
        """Make a child's last output outlast it on a new terminal. On Linux it always does."""

    def peer_pid(sock: socket.socket) -> int:
        """Return the process at the other end of a Unix socket, or 0 if that cannot be told."""
        credentials = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return int(struct.unpack("3i", credentials)[0])

    def has_writer(fd: int) -> bool | None:
        """Return whether any process has this file open for writing, or None if unknown."""
        try:
            # A read lease is refused if so. Breaking one sends a signal, so choose a harmless one.
            fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except BlockingIOError:
            return True
        except OSError:  # Another user's file, or a file system without leases.
            return None
        return False

    def clipboards(env: Mapping[str, str]) -> list[list[str]]:
        """Return the commands that may copy their input, the likeliest first."""
        wayland = [["wl-copy"]] if env.get("WAYLAND_DISPLAY") else []
        x11 = [["xclip", "-selection", "clipboard"], ["xsel", "--clipboard", "--input"]]
        return wayland + (x11 if env.get("DISPLAY") else [])

    def notification(title: str, text: str) -> list[str]:
        """Return the command that shows a notification on the desktop."""
        return ["notify-send", "--", title, html.escape(text, quote=False)]

else:
    LONGEST_SOCKET = 103
    LONGEST_LINE = 1000
    CAN_MARK = False

    _SOL_LOCAL, _LOCAL_PEERPID = 0, 2
    _NOTIFY = (
        "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
    )

    def set_mark(mark: int) -> None:
        """Do nothing, since macOS lets no limit of a process be read from outside."""

    def mark_of(pid: int) -> int:
        return 0

    def adopt_orphans(*, adopt: bool = True) -> None:
        """Do nothing, since orphans always go to launchd."""

    def may_have_dead_orphans() -> bool:
        return False

    def parent_of(pid: int) -> int:
        import psutil

        return psutil.Process(pid).ppid()

    def has_variable(pid: int, name: str, value: str) -> bool:
        import psutil

        return psutil.Process(pid).environ().get(name) == value

    def children_of(pid: int) -> list[int]:
        return _children_by_search(pid)

    def reads_terminal(pid: int) -> bool:
        """Return whether a process has a terminal, since its input cannot be looked up."""
        import psutil

        return psutil.Process(pid).terminal() is not None

    def exit_descriptor(pid: int) -> int:
        with contextlib.closing(select.kqueue()) as queue:
            event = select.kevent(pid, select.KQ_FILTER_PROC, fflags=select.KQ_NOTE_EXIT)
            queue.control([event], 0)
            return os.dup(queue.fileno())

    def keep_last_output() -> None:
        """Open `/dev/tty` once, without which macOS throws unread output away at exit."""
        with contextlib.suppress(OSError):
            os.close(os.open("/dev/tty", os.O_WRONLY))

    def peer_pid(sock: socket.socket) -> int:
        try:
            return sock.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
        except OSError:  # It has hung up already.
            return 0

    def has_writer(fd: int) -> bool | None:
        return None

    def clipboards(env: Mapping[str, str]) -> list[list[str]]:
        # pbcopy decodes by the locale, and takes none for Mac OS Roman.
        return [["env", "LC_ALL=en_US.UTF-8", "pbcopy"]]

    def notification(title: str, text: str) -> list[str]:
        return ["osascript", "-e", _NOTIFY, title, f" {text}"]  # So that it is never an option.
