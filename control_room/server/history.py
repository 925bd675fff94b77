"""The operation that removes old history."""

from __future__ import annotations

from control_room.room import pruning
from control_room.server.operations import Call, Operation


class Prune(Operation):
    before: float
    remove: bool = False

    async def run(self, call: Call) -> object:
        room = call.room
        return await pruning.prune(room.store, room.paths, self.before, remove=self.remove)
