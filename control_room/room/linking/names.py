"""Gives each other room one name here, and remembers which room has which. No I/O."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import count

from msgspec import Struct


class RoomNames(Struct):
    """Holds this room's own id, and the ids behind the names of the rooms that it has met.

    A *visitor* is a room that links this one.
    """

    own_id: str
    linked: dict[str, str] = {}
    """The id last found behind each name under `rooms:`."""
    visitors: dict[str, str] = {}
    """The id behind the name that each room got when it linked this one."""
    stopped: set[str] = set()
    """The ids of the visitors that were stopped on purpose."""

    def name_of(self, id: str) -> str | None:
        """Return a room's name. If the two rooms link each other, that under `rooms:` counts."""
        pairs = (*self.linked.items(), *self.visitors.items())
        return next((name for name, known in pairs if known == id), None)

    def admit(self, id: str, own_name: str, listed: Collection[str]) -> None:
        """Name a room that links this one after its folder, unless it has a name already."""
        self.stopped.discard(id)
        if id in self.visitors.values():
            return
        stem = re.sub(r"[^\w-]+", "-", own_name.casefold()).strip("-")[:28] or "room"
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        taken = {*self.visitors, *(name for name in listed if self.linked.get(name) != id)}
        self.visitors[next(name for name in names if name not in taken)] = id

    def note_goodbye(self, id: str, *, unlinks: bool) -> None:
        """Forget a visitor that has unlinked this room, or remember that it was stopped."""
        if unlinks:
            self.visitors = {name: known for name, known in self.visitors.items() if known != id}
        else:
            self.stopped.add(id)

    def follow(self, listed: Collection[str]) -> None:
        """Forget the links that are no longer listed, and rename a visitor whose name now is."""
        self.linked = {name: id for name, id in self.linked.items() if name in listed}
        for name, id in list(self.visitors.items()):
            if name in listed and self.linked.get(name) != id:
                del self.visitors[name]
                self.admit(id, name, listed)
