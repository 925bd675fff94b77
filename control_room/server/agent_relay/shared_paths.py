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
    """`strerror` says by whom."""

    def __init__(self, why: str) -> None:
        super().__init__(errno.EEXIST, why)


class SharedPath:
    """A socket or a link that we made. It is removed only if it is still ours."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._made = _identity(path)

    @property
    def ours(self) -> bool:
        return _identity(self.path) == self._made

    def give_up(self) -> None:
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
    """For a path below /tmp: each folder on the way must be this user's alone to change."""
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
    if found := _own(path):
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
    if found := _own(path):
        if stat.S_ISLNK(found.st_mode):
            if (other := path.readlink()) != outbox and _is_emptied(path.resolve()):
                raise Taken(f"it leads to {other}, which another room or program is using")
            path.unlink(missing_ok=True)
        elif stat.S_ISDIR(found.st_mode) and not any(path.iterdir()):
            path.rmdir()
        else:
            raise Taken("there are files there that this room did not make")
    path.symlink_to(outbox)
    return SharedPath(path)


def _own(path: Path) -> os.stat_result | None:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return None
    if found.st_uid != os.getuid():
        raise Taken("it belongs to another user")
    return found


def _is_served(path: Path) -> bool:
    """A datagram socket cannot connect to a stream, and the error tells if one is there.

    So the owner is never disturbed by a connection.
    """
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(str(path.resolve() if path.is_symlink() else path))
        except OSError as error:
            return error.errno == errno.EPROTOTYPE
    return True


def _is_emptied(outbox: Path) -> bool:
    """A room holds a lock on each outbox. For agent-relay, its daemon's socket is the sign."""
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
