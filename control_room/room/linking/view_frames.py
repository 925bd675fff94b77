"""Defines the frames in which a far room says what needs the operator, and how its agents stand."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from control_room.cards.target import OnDisk
from control_room.config.settings import MAX_AGENTS
from control_room.model import AgentSummary, Decision, Request
from control_room.model.inbox import InboxItem
from control_room.model.tasks import TaskOrigin
from control_room.room.linking.frames import Frame

MOST_ITEMS = 500
LARGEST_ITEM = 4 << 20
"""In bytes of JSON, with its request."""
MOST_BYTES = 32 << 20
"""For all of one room's items together."""

ItemId = Annotated[str, Meta(pattern=r"\A[\w@.+#-]{1,200}\Z")]


class ItemShown(Frame, frozen=True, tag="item"):
    """Holds an item that is new or has changed. It counts from the next `View` that lists it."""

    item: InboxItem
    request: Request | None = None
    on_disk: OnDisk = OnDisk()
    origin: TaskOrigin | None = None
    """Where the item's task comes from, if a linking room gave it."""


class Settled(Frame, frozen=True, tag="settled"):
    """Says how a request that was shown has ended."""

    id: ItemId
    decision: Decision


class View(Frame, frozen=True, tag="view"):
    """Lists the far room's own agents, and the ids of its own items."""

    agents: Annotated[list[AgentSummary], Meta(max_length=2 * MAX_AGENTS)]
    ids: Annotated[list[ItemId], Meta(max_length=MOST_ITEMS)]
    left_out: Annotated[int, Meta(ge=0, le=1 << 32)]
    """How many more items it has than a link carries."""
