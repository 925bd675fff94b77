"""Merges agents' branches one at a time, each only after its result has passed the check."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from control_room.base import workers
from control_room.base.background import Tasks
from control_room.base.errors import RoomError, explain
from control_room.base.lifetime import Lifetime
from control_room.base.paths import MARK_VARIABLE, RoomPaths
from control_room.config.current import CurrentSettings
from control_room.git import after_merge, branches, merging, trial
from control_room.git.merging import MergeRefused, NotMerged, Plan, TargetMoved
from control_room.git.run import GitError, printable
from control_room.git.state import branch_of, commit_of, head
from control_room.model import FetchedBranch, Worktree, new_id
from control_room.model.branches import MergePreview
from control_room.model.events import BranchChanged, Events
from control_room.model.inbox import InboxItem, ItemAction
from control_room.room.inbox.inbox import Inbox
from control_room.room.worktrees.checks import Checks
from control_room.room.worktrees.confining import Confiner
from control_room.room.worktrees.log import Log, Progress
from control_room.room.worktrees.manager import WorktreeManager
from control_room.store.store import Store

_FACT = "merges"
_TRIAL = ".merge-"
_ATTEMPTS = 3
"""How often the check runs if the project's branch moves under it."""


class Wish(Struct, frozen=True, kw_only=True):
    """Holds how the operator wants a branch to be merged."""

    squash: bool = False
    message: str | None = None
    check: bool = True
    tip: str | None = None


class _Landing(Struct, frozen=True):
    """Holds a merge that is being made in the project, as it is stored for a later room."""

    checkout: str
    target: str
    before: str
    source: str
    tip: str
    squash: bool


@dataclass
class MergeQueue:
    paths: RoomPaths
    settings: CurrentSettings
    worktrees: WorktreeManager
    checks: Checks
    confiner: Confiner
    report_merged: Callable[[str], Awaitable[None]]
    """Tells whoever added the tasks of a branch that it was merged."""
    inbox: Inbox
    store: Store
    events: Events
    tasks: Tasks
    lifetime: Lifetime
    _queue: dict[str, _Landing | None] = field(default_factory=dict, init=False)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    def __contains__(self, name: str) -> bool:
        return name in self._queue

    async def open(self) -> None:
        """Finish or take back the merges of a room that stopped, and say which were not made."""
        cut_off = await self.store.fact_as(dict[str, _Landing | None], _FACT, {})
        for name, landing in cut_off.items():
            try:
                await self._recover(name, landing)
            except GitError as error:
                self.tell_operator(name, "has a merge that was cut off", str(error))
        await workers.PROGRAMS.run(self._remove_trials)
        if cut_off:
            await self.store.set_fact(_FACT, {})

    async def preview(self, name: str) -> MergePreview:
        """Return what a merge would do. A linked room's branch is taken as it was last fetched."""
        tree = self.worktrees.branch(name)
        check = await self.checks.compare(tree.agent)
        project = self.paths.root

        def look() -> MergePreview:
            if isinstance(tree, FetchedBranch) and not commit_of(project, tree.ref):
                raise GitError(
                    f"The branch of {tree.agent} has not been fetched. If it is of this "
                    "repository, open its changes first. Otherwise use `merge-there` in the inbox."
                )
            found = branches.standing(project, tree)
            source, target = tree.branch, branch_of(project) or "a detached HEAD"
            obstacle = job = None
            try:
                source = merging.plan_merge(project, tree).source
            except GitError as error:
                obstacle = error.why if isinstance(error, MergeRefused) else str(error)
                job = error.job if isinstance(error, NotMerged) else None
            if in_its_room := self.worktrees.linked.obstacles.get(tree.agent):
                obstacle, job = in_its_room.why, in_its_room.job
            if found.conflicts and not obstacle:
                job = merging.conflict(source, target, found.conflicts).job
            return MergePreview(
                agent=tree.agent, source=printable(source), target=printable(target), tip=found.tip,
                commits=branches.commits_between(project, head(project), found.tip),
                conflicts=found.conflicts, command=self.checks.command, check=check, queue=queue,
                obstacle=obstacle, job=job,
            )  # fmt: skip

        queue = list(self._queue)
        return await workers.PROGRAMS.run(look)

    async def merge(self, name: str, wish: Wish, progress: Progress | None = None) -> str:
        """Wait for a turn, merge, and return a report.

        Cancelling gives the merge up, unless it is already being made in the project.
        """
        tree = self.worktrees.branch(name)
        if tree.agent in self._queue:
            raise RoomError(f"{tree.agent}'s merge is in the queue already.")
        log = Log(lambda: self.checks.announce_soon(tree.agent))
        if self._queue:
            log.write(f"Waiting for the merge of {', '.join(self._queue)}.\n")
        self._queue[tree.agent] = None
        job = self.tasks.start(self._take_turn(tree, wish, log))
        job.add_done_callback(lambda _: self._leave(tree.agent))
        try:
            if progress:
                await log.follow(job, progress)
            outcome = await asyncio.shield(job)
        finally:
            if not job.done() and self._queue.get(tree.agent) is None:
                job.cancel()
        if isinstance(outcome, RoomError):
            raise outcome
        return outcome

    def tell_operator(self, name: str, title: str, text: str, *actions: ItemAction) -> None:
        """Put a merge that was not made into the inbox, until the next one is tried."""
        item = InboxItem(
            id=_item_id(name), kind="failure", agent=name, title=title, text=text,
            created=time.time(), actions=actions,
        )  # fmt: skip
        self.inbox.add(item)

    def withdraw_item(self, name: str) -> None:
        self.inbox.remove(_item_id(name))

    def _leave(self, name: str) -> None:
        del self._queue[name]
        self.events.emit(BranchChanged(name))
        if not self.lifetime.stopping:  # The next room reports what this one gave up.
            self.store.set_fact(_FACT, dict(self._queue))

    async def _take_turn(self, tree: Worktree, wish: Wish, log: Log) -> str | RoomError:
        self.withdraw_item(tree.agent)
        self.events.emit(BranchChanged(tree.agent))
        try:
            await self.store.set_fact(_FACT, dict(self._queue))
            if isinstance(tree, FetchedBranch):
                await self.worktrees.linked.fetch_to_merge(tree)
            async with self._turn:
                for _ in range(_ATTEMPTS - 1):
                    try:
                        return await self._check_and_land(tree, wish, log)
                    except TargetMoved:
                        self._queue[tree.agent] = None
                        log.write("The project's branch has moved, so the merge starts again.\n")
                return await self._check_and_land(tree, wish, log)
        except RoomError as error:
            return error
        except OSError as error:
            return RoomError(f"Nothing was merged. {explain(error)}")

    async def _check_and_land(self, tree: Worktree, wish: Wish, log: Log) -> str:
        plan = await workers.PROGRAMS.run(merging.plan_merge, self.paths.root, tree)
        plan = plan._replace(squash=wish.squash, message=wish.message)
        if wish.tip not in (None, plan.tip):
            raise MergeRefused(f"{plan.source} has changed since you looked. Look again.")
        if self.confiner.is_sandboxed(tree.agent):
            programs = await workers.PROGRAMS.run(merging.programs_run_by, plan)
            if programs:
                await self.confiner.allow_git_programs(tree.agent, plan.source, programs, log.write)
        remark = ""
        if self.checks.command and wish.check:
            await self._check(tree.agent, plan, log)
            remark = " The check passed."
        elif self.checks.command:
            remark = " It was not checked."
        self._queue[tree.agent] = _Landing(
            str(plan.checkout), plan.target, plan.before, plan.source, plan.tip, plan.squash
        )
        await self.store.set_fact(_FACT, dict(self._queue))
        # With this mark, the next room ends a git that outlived this one before it tidies up.
        await workers.PROGRAMS.run(merging.merge, plan, {MARK_VARIABLE: str(self.paths.state)})
        return await self._finish(plan, tree) + remark

    async def _check(self, name: str, plan: Plan, log: Log) -> None:
        project, copied = self.paths.root, self.settings.value.worktrees.copy
        top = self.paths.worktree(f"{_TRIAL}{new_id()}")
        log.write(f"Checking {printable(plan.source)} merged into {printable(plan.target)}.\n")
        making = asyncio.ensure_future(
            workers.PROGRAMS.run(trial.create, project, plan, top, copied)
        )
        try:
            result = await self.checks.verify_merged(name, await asyncio.shield(making), log)
        finally:
            await asyncio.wait([making])
            await workers.PROGRAMS.run(trial.remove, project, top)
        if result.status != "passed":
            what = f"the check `{result.command}` {result.outcome}"
            raise NotMerged(
                f"on the merged result, {what}.\n\n{result.output}\n",
                f"With {plan.source} merged into {plan.target}, {what}. Merge {plan.target} into "
                f"your branch, make the check pass, and commit. It ended with:\n\n{result.output}",
            )

    async def _finish(self, plan: Plan, tree: Worktree) -> str:
        report = await workers.PROGRAMS.run(after_merge.finish, plan, tree)
        await self.report_merged(printable(plan.source))
        self.worktrees.look_soon()
        if isinstance(tree, FetchedBranch):
            self.tasks.start(self.worktrees.linked.dismiss_review(tree))
        return report

    async def _recover(self, name: str, landing: _Landing | None) -> None:
        text = "The room stopped before the merge was made. Nothing was merged or lost."
        tree = self.worktrees.trees.get(name) or self.worktrees.linked.find(name)
        if landing and tree:
            plan = Plan(
                Path(landing.checkout), landing.target, landing.before, landing.source,
                landing.tip, [], landing.squash,
            )  # fmt: skip
            found = await workers.PROGRAMS.run(after_merge.recover, plan)
            if found == "made":
                await self._finish(plan, tree)
                return
            if found == "unclear":
                text = (
                    f"The room stopped during the merge, which was not committed. {plan.source} is "
                    f"whole. {plan.checkout} has changes that may be yours, so they were left: "
                    "look at `git status` there."
                )
        self.tell_operator(name, "has a merge that was cut off", text)

    def _remove_trials(self) -> None:
        for top in self.paths.worktree(_TRIAL).parent.glob(f"{_TRIAL}*"):
            with contextlib.suppress(GitError):  # The project is no repository any more.
                trial.remove(self.paths.root, top)


def _item_id(name: str) -> str:
    """Return the id of a merge's item. One that ends in `@ROOM` would be that room's own."""
    return f"merge-{name.replace('@', '.')}"
