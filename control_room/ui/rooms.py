"""Lists the other rooms that the screen can go to, and leaves for one."""

from __future__ import annotations

import json
from collections import Counter
from typing import NamedTuple

from control_room.base.errors import RoomError
from control_room.model.links import split_room
from control_room.room.linking.route import link_command
from control_room.room.operator.state import LiveState
from control_room.ui.context import ScreenContext


class OtherRoom(NamedTuple):
    name: str
    action: str
    """The screen's action that goes there."""
    items: int
    linked: bool


def other_rooms(room: LiveState) -> list[OtherRoom]:
    """Return the linked rooms, and then the user's other running rooms on this machine."""
    items = Counter(item.room for item in room.inbox())
    linked = [OtherRoom(name, f"visit:{name}", items[name], True) for name in room.settings.rooms]
    others = [OtherRoom(r.name, f"room:{r.config}", r.pending, False) for r in room.neighbours()]
    return linked + others


def next_room(ui: ScreenContext, preferred: str | None) -> OtherRoom | None:
    """Return the preferred linked room, or else the next by name among those with most to offer.

    Rooms with items come first, and linked rooms before others.
    """
    last = ui.view.visited

    def order(other: OtherRoom) -> tuple[bool, bool, bool, bool, str]:
        is_passed = other.name <= (last if other.linked else ui.room.name)
        is_preferred = other.linked and other.name == preferred
        return not is_preferred, not other.items, not other.linked, is_passed, other.name

    return min(other_rooms(ui.room), key=order, default=None)


def visit(ui: ScreenContext, name: str, agent: str = "") -> None:
    """Show a linked room's own screen in this terminal, until the person detaches from it."""
    settings = ui.room.settings.rooms.get(name)
    if settings is None:
        raise RoomError(f"{name} is not linked into this room, so its panes cannot be shown here.")
    ui.view.visited = name
    ui.remember()
    argv = link_command(settings, f"--show={agent}", terminal=True)
    ui.app.leave(ui.room.paths.detach_hint(), visit=json.dumps(argv), room=name)


def visit_agent(ui: ScreenContext, address: str) -> bool:
    """Show the pane of `NAME@ROOM`. Return False for a name that is this room's own."""
    agent, room = split_room(address)
    if room:
        visit(ui, room, agent)
    return room is not None
