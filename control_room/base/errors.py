"""Defines the errors whose text is meant for a person: each names the cause and the fix."""

import errno

_FIXES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space on its disk."),
    **dict.fromkeys(
        (errno.EROFS, errno.EACCES, errno.EPERM), "Make it and its folder writable for you."
    ),
    errno.ENOENT: "Put it back, or the folder that held it.",
    errno.EMFILE: "Raise the limit on open files with `ulimit -n`.",
}


class RoomError(Exception):
    """Something was refused or failed. `status` is the exit status of a command that meets it."""

    status = 1


class UsageError(RoomError):
    """A command or a configuration file is wrong."""

    status = 2


class NoRoomError(RoomError):
    """No room is running."""

    status = 3


def explain(error: OSError | RoomError, place: object = "a file") -> str:
    """Describe a file system error and its fix. A failed write names no file, so `place` does."""
    if isinstance(error, RoomError):  # It explains itself.
        return str(error)
    fix = _FIXES.get(error.errno or 0, "")
    return f"Cannot use {error.filename or place}: {error.strerror or error}. {fix}".rstrip()
