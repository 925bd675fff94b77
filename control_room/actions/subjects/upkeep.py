"""Defines the actions on the room as a whole: its settings, its history and its end."""

from __future__ import annotations

from msgspec import Struct

from control_room.actions.action import Action, Row
from control_room.model.access import Review


class Stopping(Struct, frozen=True):
    room: str
    unstored: str | None
    """Why the latest changes could not be stored, if they could not."""


class Stop(Action[Stopping]):
    """End the room and every process in it."""


class Reload(Action[Review | dict[str, list[str]]]):
    """Say how the room's files have changed, or apply the changes that had `digest`."""

    env: dict[str, str]
    """Variables to read the files with, over the room's own."""
    digest: str | None = None


class Prune(Action[dict[str, int]]):
    """Count the history that is older than a time, or remove it."""

    before: float
    remove: bool = False
    progress: bool = False
    """On the socket, lines of `{"progress": TEXT}` then come before the answer."""


class ExportToFile(Action[str]):
    """Write a thread or a channel to a Markdown file, and return the file's path."""

    thread: str


ROWS = (
    Row("down", Stop, cli="down"),
    Row("reload", Reload, cli="reload"),
    Row("prune", Prune, cli="history prune"),
    Row("exportfile", ExportToFile),
)
