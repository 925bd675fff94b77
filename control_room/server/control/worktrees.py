"""The operations on worktrees and their review."""

from __future__ import annotations

import msgspec

from control_room.base.errors import RoomError
from control_room.git.merging import NotMerged
from control_room.server.control.operations import Call, Operation


class Worktrees(Operation):
    for_operator = False

    async def run(self, call: Call) -> object:
        return [
            msgspec.structs.asdict(tree) | {"released": call.room.roster.find(tree.agent) is None}
            for tree in call.operator.worktrees()
        ]


class Diff(Operation):
    for_operator = False
    agent: str

    async def run(self, call: Call) -> object:
        return await call.operator.diff(self.agent)


class Comment(Operation):
    agent: str
    file: str
    line: int
    text: str

    async def run(self, call: Call) -> object:
        return (await call.operator.comment(self.agent, self.file, self.line, self.text))[0]


class Merge(Operation):
    agent: str
    hand_over: bool = False

    async def run(self, call: Call) -> object:
        try:
            return await call.operator.merge(self.agent)
        except NotMerged as refusal:
            if not self.hand_over:
                raise RoomError(
                    f"{refusal}\nAdd --hand-over to give {self.agent} the job."
                ) from None
            await call.operator.hand_over_merge(self.agent, refusal)
            raise RoomError(f"{refusal}\n{self.agent} has been given the job.") from None


class Clean(Operation):
    agent: str
    force: bool = False

    async def run(self, call: Call) -> object:
        return await call.operator.clean(self.agent, force=self.force)
