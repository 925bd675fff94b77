"""Puts a reply together from its MessageDisplay hooks, which run side by side. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, field

from control_room.base.capped import drop_oldest
from control_room.model import Json

_MOST_OPEN = 16
"""An interrupted reply never gets its last piece."""


@dataclass
class _Reply:
    pieces: dict[int, str] = field(default_factory=dict)
    length: int | None = None


class Replies:
    """Collects the pieces of each reply until it is whole."""

    def __init__(self) -> None:
        self._open: dict[str, _Reply] = {}

    def add(self, event: Json) -> str:
        """Add a piece. Return the whole reply if that completes it, or else an empty text."""
        id, index = str(event["message_id"]), int(event["index"])
        reply = self._open.setdefault(id, _Reply())
        reply.pieces[index] = str(event.get("delta", ""))
        if event.get("final"):
            reply.length = index + 1
        if len(reply.pieces) == reply.length:
            del self._open[id]
            return "".join(text for _, text in sorted(reply.pieces.items()))
        drop_oldest(self._open, _MOST_OPEN)
        return ""
