"""Counts how many messages led to one another with no human input. No I/O.

An agent is in the chain of whatever it was last given, and what it sends is one hop further.
Human input to any agent in a chain ends that chain for all of them, and leaves other chains alone.
"""

from __future__ import annotations

from collections.abc import Sequence

from control_room.base.capped import drop_oldest
from control_room.model import SYSTEM, Message

_MOST_ENDED = 1000


class HopCounter:
    """Tracks the chain that each agent is in, and how many hops long it is."""

    def __init__(self) -> None:
        self._positions: dict[str, tuple[str, int]] = {}
        self._ended: dict[str, None] = {}

    def next_hop(
        self, sender: str, post: str, fixed: tuple[str, int] | None = None
    ) -> tuple[str, int]:
        """Return a post's chain and hop count. A sender that is in no chain starts one.

        `fixed` is an earlier answer, which holds unless its chain has ended since.
        """
        chain, hops = self._positions.get(sender, (post, 0))
        place = fixed or (chain, hops + 1)
        return (post, 1) if place[0] in self._ended else place

    def record_handover(self, name: str, batch: Sequence[Message]) -> None:
        """Put an agent in the longest chain of a batch. The room's own notes do not count."""
        places = [
            (m.hops, m.chain) if m.chain and m.chain not in self._ended else (0, "")
            for m in batch
            if m.sender != SYSTEM
        ]
        if places:
            hops, chain = max(places)
            if hops:
                self._positions[name] = chain, hops
            else:
                self._positions.pop(name, None)

    def end_chain_of(self, name: str) -> None:
        """End the chain that an agent is in, since a person has given it input."""
        if place := self._positions.pop(name, None):
            self.end(place[0])

    def end(self, chain: str) -> None:
        self._ended[chain] = None
        drop_oldest(self._ended, _MOST_ENDED)
