"""Handles the actions that check an agent's work, merge it, or open a pull request for it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from control_room.actions.subjects.worktrees import (
    HandOverMerge,
    Merge,
    OpenPullRequest,
    PreviewMerge,
    PreviewPullRequest,
    ShowCheck,
    Verify,
)
from control_room.base import workers
from control_room.base.errors import RoomError, UsageError
from control_room.base.text import clean
from control_room.git import pull_requests
from control_room.git.merging import NotMerged
from control_room.model import OPERATOR, FetchedBranch, Message
from control_room.model.branches import CheckResult, MergePreview, PullRequestPreview
from control_room.model.inbox import ItemAction
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.worktrees.checks import Checks
from control_room.room.worktrees.manager import WorktreeManager
from control_room.room.worktrees.merges import MergeQueue, Wish
from control_room.room.worktrees.reviews import Reviews

_IN_ANOTHER_ROOM = (
    "\n\nThe merge is into the repository of the room that this comes from. If you lack its "
    "commits, fetch them from a remote that both share, or ask for them to be pushed."
)


@dataclass
class MergeHandlers:
    project: Path
    worktrees: WorktreeManager
    checks: Checks
    queue: MergeQueue
    reviews: Reviews
    relay: Relay

    @handles(Verify)
    async def verify(self, action: Verify, actor: Actor) -> CheckResult:
        name, _ = self.checks.place(action.agent)
        if actor.own_name() not in (OPERATOR, name):
            raise RoomError(f"Only {name} or the operator may run the check on {name}'s work.")
        return await self.checks.verify(name, actor.progress if action.progress else None)

    @handles(ShowCheck)
    async def show_check(self, action: ShowCheck, actor: Actor) -> CheckResult | None:
        return await self.checks.latest(action.agent, actor.progress if action.progress else None)

    @handles(PreviewMerge)
    async def preview(self, action: PreviewMerge, actor: Actor) -> MergePreview:
        return await self.queue.preview(action.agent)

    @handles(Merge)
    async def merge(self, action: Merge, actor: Actor) -> str:
        name, message = self.worktrees.branch(action.agent).agent, _message(action.message)
        wish = Wish(
            squash=action.squash, message=message, check=not action.no_check, tip=action.tip
        )
        try:
            return await self.queue.merge(name, wish, actor.progress if action.progress else None)
        except NotMerged as refusal:
            # The check's output follows the first line, and may have been shown already.
            said = str(refusal).partition("\n")[0] if action.progress else str(refusal)
            if action.hand_over:
                await self.hand_over(HandOverMerge(name, refusal.job), actor)
                raise RoomError(f"{said}\n{name} has been given the job.") from None
            if actor.surface == "cli":
                raise RoomError(f"{said}\nAdd --hand-over to give {name} the job.") from None
            # Whoever asked may have left by now.
            offer = ItemAction("return", "handovermerge", {"agent": name, "job": refusal.job})
            self.queue.tell_operator(name, "could not be merged", str(refusal), offer)
            raise

    @handles(HandOverMerge)
    async def hand_over(self, action: HandOverMerge, actor: Actor) -> Message:
        tree = self.worktrees.branch(action.agent)
        is_linked = isinstance(tree, FetchedBranch)
        job = action.job + (_IN_ANOTHER_ROOM if is_linked else "")
        sent = await self.relay.send(Draft(OPERATOR, tree.agent, job, "review"))
        self.queue.withdraw_item(tree.agent)
        if not is_linked:
            await self.reviews.hand_over(tree.agent)
        return sent[0]

    @handles(PreviewPullRequest)
    async def preview_pull_request(
        self, action: PreviewPullRequest, actor: Actor
    ) -> PullRequestPreview:
        tree = self.worktrees.tree(action.agent)
        plan = await workers.PROGRAMS.run(pull_requests.preview, self.project, tree)
        return replace(plan, check=await self.checks.compare(tree.agent))

    @handles(OpenPullRequest)
    async def open_pull_request(self, action: OpenPullRequest, actor: Actor) -> str:
        message = _message(action.message)
        plan = await self.preview_pull_request(PreviewPullRequest(action.agent), actor)
        if plan.tip != action.tip:
            raise RoomError(f"Nothing was pushed: {plan.source} has changed since you looked.")
        return await workers.PROGRAMS.run(
            pull_requests.publish, self.project, plan, message, draft=action.draft
        )


def _message(text: str | None) -> str | None:
    if text is None:
        return None
    if not clean(text).strip():
        raise UsageError("The message is empty. Write one, or leave it out for the usual one.")
    return clean(text).strip()
