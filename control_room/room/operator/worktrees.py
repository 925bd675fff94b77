"""Handles the actions that review, merge and remove agents' worktrees."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec

from control_room.actions.subjects.worktrees import (
    Clean,
    Comment,
    Diff,
    ListedWorktree,
    ListLosses,
    ListWorktrees,
    Merge,
)
from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.git.merging import NotMerged
from control_room.model import (
    OPERATOR,
    FileChange,
    Message,
)
from control_room.model.review import ReviewComment
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.board.board import Board
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.worktrees import comments
from control_room.room.worktrees.manager import WorktreeManager


@dataclass
class WorktreeHandlers:
    worktrees: WorktreeManager
    roster: Roster
    relay: Relay
    board: Board

    @handles(ListWorktrees)
    async def list_worktrees(self, action: ListWorktrees, actor: Actor) -> list[ListedWorktree]:
        return [
            ListedWorktree(
                **msgspec.structs.asdict(tree), released=self.roster.find(tree.agent) is None
            )
            for tree in self.worktrees.trees.values()
        ]

    @handles(Diff)
    async def diff(self, action: Diff, actor: Actor) -> list[FileChange]:
        return await self.worktrees.changes(action.agent)

    @handles(Comment)
    async def comment(self, action: Comment, actor: Actor) -> Message:
        comment = ReviewComment(
            id="", file=action.file, line=action.line, quoted=action.quoted, text=action.text
        )
        body = comments.message([comment])
        return (await self.relay.send(Draft(OPERATOR, action.agent, body, "review")))[0]

    @handles(Merge)
    async def merge(self, action: Merge, actor: Actor) -> str:
        try:
            said = await self.worktrees.merge(action.agent)
        except NotMerged as refusal:
            if action.hand_over:
                await self.relay.send(Draft(OPERATOR, action.agent, refusal.job, "review"))
                raise RoomError(f"{refusal}\n{action.agent} has been given the job.") from None
            if actor.surface == "cli":
                advice = f"Add --hand-over to give {action.agent} the job."
                raise RoomError(f"{refusal}\n{advice}") from None
            raise
        await self.board.report_merged(self.worktrees.tree(action.agent).branch)
        return said

    @handles(ListLosses)
    async def list_losses(self, action: ListLosses, actor: Actor) -> list[str]:
        return await self.worktrees.losses(action.agent)

    @handles(Clean)
    async def clean(self, action: Clean, actor: Actor) -> list[str]:
        return await self.worktrees.clean(action.agent, force=action.force)
