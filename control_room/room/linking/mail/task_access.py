"""Lists what the carrying of mail uses of the task board."""

from __future__ import annotations

from collections.abc import Collection
from typing import Protocol

from control_room.model.tasks import Task, TaskOrigin
from control_room.relay.draft import Draft
from control_room.room.linking.mail.frames import TaskReport


class TaskAccess(Protocol):
    """Lists what the near room, and then the far room, does with the tasks that cross a link."""

    def handed_over(self, room: str) -> dict[str, str]:
        """Return the keys of the open tasks that a room was given, each with its latest message."""

    async def follow(self, room: str, report: TaskReport) -> None:
        """Record what a room reports of a task that it was given."""

    def numbered(self, id: str) -> Task | None:
        """Return the task that has an id on this room's board."""

    def find(self, room_id: str, key: str) -> Task | None:
        """Return the latest task that a room has given this one under a key."""

    async def take(self, origin: TaskOrigin, draft: Draft) -> None:
        """Put a task on the board, unless it is a repeat. Raises RoomError if it is refused."""

    async def keep_only(self, room_id: str, keys: Collection[str]) -> None:
        """Drop the other open tasks that a room has given this one."""
