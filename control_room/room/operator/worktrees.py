"""Handles the actions that list, review and remove agents' worktrees."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from pathlib import Path

import msgspec

from control_room.actions.subjects.worktrees import (
    Clean,
    Comment,
    DescribeBranch,
    Diff,
    ListedWorktree,
    ListLosses,
    ListWorktrees,
)
from control_room.agents.ports import Ports
from control_room.agents.roster import Roster
from control_room.base import workers
from control_room.base.errors import RoomError
from control_room.git import branches, merging
from control_room.git.run import GitError
from control_room.git.state import commit_of
from control_room.model import (
    OPERATOR,
    FetchedBranch,
    FileChange,
    Message,
    Worktree,
)
from control_room.model.branches import DescribedBranch
from control_room.model.review import ReviewComment
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.worktrees import comments
from control_room.room.worktrees.checks import Checks
from control_room.room.worktrees.manager import WorktreeManager
from control_room.room.worktrees.merges import MergeQueue


@dataclass
class WorktreeHandlers:
    worktrees: WorktreeManager
    roster: Roster
    relay: Relay
    project: Path
    checks: Checks
    queue: MergeQueue
    ports: Ports

    @handles(ListWorktrees)
    async def list_worktrees(self, action: ListWorktrees, actor: Actor) -> list[ListedWorktree]:
        trees = [*self.worktrees.trees.values(), *self.worktrees.linked.all()]
        return await asyncio.gather(*map(self._listed, trees))

    async def _listed(self, tree: Worktree) -> ListedWorktree:
        listed = ListedWorktree(
            **msgspec.structs.asdict(tree),
            released=self.roster.find(tree.agent) is None,
            check=await self.checks.compare(tree.agent),
            port=self.ports.of(tree.agent),
            merging=tree.agent in self.queue,
        )
        if isinstance(tree, FetchedBranch):
            listed = msgspec.structs.replace(listed, released=False, path="", top="")
            if not await workers.PROGRAMS.run(commit_of, self.project, tree.ref):
                return msgspec.structs.replace(listed, problem="not fetched yet")
        try:
            found = await workers.PROGRAMS.run(branches.standing, self.project, tree)
        except GitError as error:
            return msgspec.structs.replace(listed, problem=str(error))
        return msgspec.structs.replace(
            listed,
            ahead=found.ahead,
            behind=found.behind,
            dirty=found.dirty,
            conflicts=found.conflicts,
        )

    @handles(Diff)
    async def diff(self, action: Diff, actor: Actor) -> list[FileChange]:
        return await self.worktrees.changes(action.agent)

    @handles(DescribeBranch)
    async def describe_branch(self, action: DescribeBranch, actor: Actor) -> DescribedBranch:
        tree = self.worktrees.tree(action.agent)
        return await workers.PROGRAMS.run(merging.describe_branch, tree)

    @handles(Comment)
    async def comment(self, action: Comment, actor: Actor) -> Message:
        comment = ReviewComment(
            id="", file=action.file, line=action.line, quoted=action.quoted, text=action.text
        )
        body = comments.message([comment])
        return (await self.relay.send(Draft(OPERATOR, action.agent, body, "review")))[0]

    @handles(ListLosses)
    async def list_losses(self, action: ListLosses, actor: Actor) -> list[str]:
        return await self.worktrees.losses(action.agent)

    @handles(Clean)
    async def clean(self, action: Clean, actor: Actor) -> list[str]:
        name = self.worktrees.tree(action.agent).agent
        if name in self.queue or self.checks.status(name) == "running":
            raise RoomError(f"{name}'s work is being checked or merged. Wait until that has ended.")
        return await self.worktrees.clean(action.agent, force=action.force)
