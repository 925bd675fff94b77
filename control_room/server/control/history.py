"""The operation that removes old history."""

from __future__ import annotations

from control_room.room.history import pruning
from control_room.server.control.operations import Call, Operation


class Prune(Operation):
    """With `progress`, lines of `{"progress": TEXT}` come before the answer."""

    before: float
    remove: bool = False
    progress: bool = False

    async def run(self, call: Call) -> object:
        async def tell(text: str) -> None:
            if self.progress:
                await call.stream({"progress": text})

        room = call.room
        return await pruning.prune(room.store, room.paths, self.before, tell, remove=self.remove)
