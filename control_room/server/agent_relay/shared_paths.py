"""Takes well-known paths, which other rooms, other users and agent-relay itself may want too.

Nothing is taken from a live owner, and nothing that another user made is trusted.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import hashlib
import os
import socket
import stat
from pathlib import Path

from control_room.base import system

TMP = Path("/tmp")


class Taken(OSError):
    """Says that a path is not ours to use. `strerror` gives the reason."""

    def __init__(self, why: str) -> None:
        super().__init__(errno.EEXIST, why)


class SharedPath:
    """Tracks a socket or a link that this room made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._made = _identity(path)

    @property
    def ours(self) -> bool:
        """Return whether the path still holds what this room made."""
        return _identity(self.path) == self._made

    def remove(self) -> None:
        """Remove the path, unless something else has replaced it."""
        with contextlib.suppress(OSError):
            if self.ours:
                self.path.unlink()


def workspace_folder(workspace: str) -> Path:
    return TMP / "relay" / workspace


def inject_path(name: str, workspace: str | None) -> Path:
    if not workspace:
        return TMP / f"relay-pty-{name}.sock"
    path = workspace_folder(workspace) / "sockets" / f"{name}.sock"
    if len(os.fsencode(path)) > system.LONGEST_SOCKET:
        short = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:12]
        return workspace_folder(short) / "sockets" / f"{name}.sock"
    return path


def outbox_links(name: str, workspace: str | None) -> list[Path]:
    links = [TMP / "relay-outbox" / name]
    return [*links, workspace_folder(workspace) / "outbox" / name] if workspace else links


def make_parents(path: Path) -> None:
    """Create the folders between /tmp and `path`. Only this user may be able to change each."""
    for folder in reversed(path.parents[: -len(TMP.parts)]):
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700)
        found = folder.lstat()
        if found.st_uid != os.getuid():
            raise Taken(f"{folder} belongs to another user")
        if not stat.S_ISDIR(found.st_mode):
            raise Taken(f"{folder} is not a real folder")
        if found.st_mode & stat.S_IWOTH and not found.st_mode & stat.S_ISVTX:
            raise Taken(f"any user can change {folder}")


def listen(path: Path) -> tuple[socket.socket, SharedPath]:
    """Listen at `path`, in place of a stale socket if there is one."""
    if found := _stat_if_ours(path):
        if _is_served(path):
            raise Taken("another room or program is listening there")
        if not stat.S_ISSOCK(found.st_mode) and not stat.S_ISLNK(found.st_mode):
            raise Taken("a file that is no socket is in the way")
        path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(str(path))
        path.chmod(0o600)  # Before `listen`, so nobody can have connected.
        listener.listen(socket.SOMAXCONN)
    except OSError:
        listener.close()
        raise
    return listener, SharedPath(path)


def link_outbox(path: Path, outbox: Path) -> SharedPath:
    """Make `path` a link to an outbox, in place of a stale link or an empty folder."""
    if found := _stat_if_ours(path):
        if stat.S_ISLNK(found.st_mode):
            other = path.readlink()
            if other != outbox and _is_in_use(path.resolve()):
                raise Taken(f"it leads to {other}, which another room or program is using")
            path.unlink(missing_ok=True)
        elif stat.S_ISDIR(found.st_mode) and not any(path.iterdir()):
            path.rmdir()
        else:
            raise Taken("there are files there that this room did not make")
    path.symlink_to(outbox)
    return SharedPath(path)


def _stat_if_ours(path: Path) -> os.stat_result | None:
    """Return the path's status, or None if it is absent. Raise Taken if it is another user's."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return None
    if found.st_uid != os.getuid():
        raise Taken("it belongs to another user")
    return found


def _is_served(path: Path) -> bool:
    """Return whether a program listens at `path`, without disturbing it with a connection.

    A datagram socket cannot connect to a stream socket, and the error tells if one is there.
    """
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(str(path.resolve() if path.is_symlink() else path))
        except OSError as error:
            return error.errno == errno.EPROTOTYPE
    return True


def _is_in_use(outbox: Path) -> bool:
    """Return whether a room (which locks it) or an agent-relay daemon reads this outbox."""
    try:
        folder = os.open(outbox, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(folder)
    return _is_served(outbox.parent.parent / "relay.sock")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.lstat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns
