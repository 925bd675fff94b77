"""Handles the actions on the room as a whole: its settings, its history and its end."""

from __future__ import annotations

import asyncio
import os
from dataclasses import dataclass

from control_room.actions.subjects.upkeep import ExportToFile, Prune, Reload, Stop, Stopping
from control_room.base.lifetime import Lifetime
from control_room.base.paths import RoomPaths
from control_room.model.access import Review
from control_room.relay.relay import Relay
from control_room.room.history import pruning
from control_room.room.operator import export
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.operator.reload import Reloader
from control_room.store.connection import StoreError
from control_room.store.store import Store


@dataclass
class UpkeepHandlers:
    paths: RoomPaths
    store: Store
    relay: Relay
    reloader: Reloader
    lifetime: Lifetime

    @handles(Stop)
    async def stop(self, action: Stop, actor: Actor) -> Stopping:
        unstored = None
        try:
            await self.store.caught_up()
        except StoreError as error:
            unstored = str(error)
        asyncio.get_running_loop().call_soon(self.lifetime.stop)
        return Stopping(self.paths.name, unstored)

    @handles(Reload)
    async def reload(self, action: Reload, actor: Actor) -> Review | dict[str, list[str]]:
        environ = {**os.environ, **action.env}
        if action.digest is None:
            return await self.reloader.preview(environ)
        return await self.reloader.apply(action.digest, environ)

    @handles(Prune)
    async def prune(self, action: Prune, actor: Actor) -> dict[str, int]:
        async def tell(text: str) -> None:
            if action.progress:
                await actor.progress(text)

        return await pruning.prune(
            self.store, self.paths, action.before, tell, remove=action.remove
        )

    @handles(ExportToFile)
    async def export_to_file(self, action: ExportToFile, actor: Actor) -> str:
        folder = self.paths.relay / "exports"
        return str(await export.to_file(self.store, self.relay, action.thread, folder))
