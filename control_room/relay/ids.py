"""Gives out message ids that never repeat within a room, without reading the disk for each.

A counter is scrambled, so that neighbours look nothing alike. The store holds a number that stays
ahead of the counter, and the next start goes on from it.
"""

from __future__ import annotations

import secrets

from control_room.model import ID_COUNT, spell_id
from control_room.store.store import Store

_STRIDE = 15_926_607_877  # Shares no factor with ID_COUNT, so every id comes up once.
_RESERVE = 50_000


class Ids:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._next = self._reserved = 0

    async def open(self) -> None:
        self._next = await self._store.fact("ids", secrets.randbelow(ID_COUNT))
        self._reserve_more()

    def take(self) -> str:
        self._next += 1
        if self._reserved - self._next < _RESERVE:
            self._reserve_more()
        return spell_id(self._next * _STRIDE % ID_COUNT)

    def _reserve_more(self) -> None:
        self._reserved = self._next + 2 * _RESERVE
        self._store.set_fact("ids", self._reserved)
