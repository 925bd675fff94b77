"""Errors whose text is meant for a person: each names the cause and the fix."""


class RoomError(Exception):
    """Something was refused or failed. `status` is the exit status of a command that meets it."""

    status = 1


class UsageError(RoomError):
    """A command or a configuration file is wrong."""

    status = 2


class NoRoomError(RoomError):
    """No room is running."""

    status = 3
