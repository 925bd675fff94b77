"""Stores how the screen was arranged, across attaches and restarts."""

from __future__ import annotations

from control_room.base.lifetime import Lifetime
from control_room.model import Json
from control_room.store.store import Store


class SavedView:
    def __init__(self, store: Store, lifetime: Lifetime) -> None:
        self.value: Json = {}
        self._store = store
        self._lifetime = lifetime

    async def open(self) -> None:
        self.value = await self._store.fact("view", {})

    def save(self, view: Json) -> None:
        self.value = view
        if not self._lifetime.stopping:
            self._store.set_fact("view", view)
