"""Lists in the inbox each worktree in which an agent has finished work that is not merged."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from control_room.base import workers
from control_room.base.background import Tasks, Wakeup, Warn
from control_room.base.text import count
from control_room.git.branches import standing
from control_room.git.run import GitError
from control_room.git.state import some
from control_room.git.unmerged import Unmerged, unmerged
from control_room.model.events import Event, Events, TaskChanged, TurnChanged
from control_room.model.inbox import InboxItem, ItemAction
from control_room.model.tasks import Task
from control_room.room.inbox.inbox import Inbox
from control_room.room.inbox.questions import ends_by_asking
from control_room.room.worktrees.checks import Checks
from control_room.room.worktrees.manager import WorktreeManager
from control_room.store.store import Store

_SOURCE = "reviews"
_HANDED_OVER = "merges handed over"
_LOOK_AGAIN = 20.0
"""Nothing reports a merge that is made with git itself, so listed work is looked at this often."""
_MOST_LISTED = 8


def review_item(agent: str, work: Unmerged, task: Task | None, now: float) -> InboxItem:
    """Return the item for a worktree's work. Its text changes whenever the work does."""
    lines = [task.result] if task and task.result else []
    for heading, entries in (("commit", work.commits), ("uncommitted file", work.uncommitted)):
        if entries:
            lines.append(f"{count(len(entries), heading)}:")
            lines += [f"  {entry}" for entry in entries[:_MOST_LISTED]]
    size = f"+{work.added} -{work.removed} in {count(work.files, 'file')}"
    lines.append(size)
    merge = ItemAction("merge", "merge", {"agent": agent})
    return InboxItem(
        id=f"review-{agent}",
        kind="review",
        agent=agent,
        title=f"has {task.label if task else 'work'} ready to review",
        text="\n".join(lines),
        gist=f"{size}. {lines[0]}" if task and task.result else size,
        created=now,
        reply_to=agent,
        task=task.id if task else None,
        actions=(merge,) if work.commits else (),
    )


class Reviews:
    """Looks at a worktree when its agent finishes a task, or a turn that belongs to no task."""

    def __init__(
        self,
        project: Path,
        worktrees: WorktreeManager,
        inbox: Inbox,
        store: Store,
        events: Events,
        current_task: Callable[[str], Task | None],
        checks: Checks,
    ) -> None:
        self._project = project
        self._worktrees = worktrees
        self._inbox = inbox
        self._store = store
        self._current_task = current_task
        self._items: dict[str, InboxItem] = {}
        self._finished: set[str] = set()
        """The agents that have finished something since their worktrees were last looked at."""
        self._checks = checks
        self._handed_over: dict[str, str] = {}
        """The commit at which each agent was asked to mend what stops its merge."""
        self._done_tasks: dict[str, Task] = {}
        self._wakeup = Wakeup()
        worktrees.on_change = self._wakeup.wake
        events.subscribe(self._follow)

    async def open(self, tasks: Tasks, warn: Warn) -> None:
        self._items = await self._store.fact_as(dict[str, InboxItem], _SOURCE, {})
        self._handed_over = await self._store.fact_as(dict[str, str], _HANDED_OVER, {})
        self._inbox.follow(_SOURCE, lambda: self._items.values(), lambda event: False)
        tasks.supervise("Looking for work to review", self._keep_looking, warn)

    async def hand_over(self, agent: str) -> None:
        """Take an agent's work out of the inbox until it has tried to mend what stops its merge."""
        tree = self._worktrees.tree(agent)
        self._handed_over[agent] = (await workers.PROGRAMS.run(standing, self._project, tree)).tip
        self._items = {name: item for name, item in self._items.items() if name != agent}
        self._store.set_fact(_SOURCE, self._items)
        self._inbox.refresh(_SOURCE)
        self._wakeup.wake()
        await self._store.set_fact(_HANDED_OVER, dict(self._handed_over))

    def _follow(self, event: Event) -> None:
        match event:
            case TaskChanged(task) if task.status == "done" and task.owner and not task.merged:
                self._done_tasks[task.owner] = task
                self._look_at(task.owner)
            case TurnChanged(turn) if turn.status == "ok" and turn.agent in self._worktrees.trees:
                is_busy = self._current_task(turn.agent) or ends_by_asking(turn.output)
                if turn.agent in self._handed_over or not is_busy:
                    self._look_at(turn.agent)

    def _look_at(self, agent: str) -> None:
        self._finished.add(agent)
        self._wakeup.wake()

    async def _keep_looking(self) -> None:
        while True:
            finished, self._finished = self._finished, set()
            found = {}
            for agent in dict.fromkeys([*self._items, *finished, *self._handed_over]):
                if item := await self._item_for(agent, has_finished=agent in finished):
                    found[agent] = item
                else:
                    self._done_tasks.pop(agent, None)
            if found != self._items:
                self._items = found
                self._store.set_fact(_SOURCE, found)
                self._inbox.refresh(_SOURCE)
            await self._wakeup.wait(_LOOK_AGAIN if self._items or self._handed_over else None)

    async def _item_for(self, agent: str, *, has_finished: bool) -> InboxItem | None:
        """Return an agent's item, or None if it has nothing to merge.

        An item is rewritten only when the agent has finished, not while more work is under way.
        """
        tree, earlier = self._worktrees.trees.get(agent), self._items.get(agent)
        if tree is None or not await workers.PROGRAMS.run(Path(tree.top).exists):
            self._end_hand_over(agent)
            return None
        try:
            work = await workers.PROGRAMS.run(unmerged, self._project, tree)
            found = await workers.PROGRAMS.run(standing, self._project, tree)
        except GitError:  # A rebase may be under way, and `diff` and `merge` report what lasts.
            return earlier
        if work is None:
            self._end_hand_over(agent)
            return None
        was_handed_over = agent in self._handed_over
        has_moved = was_handed_over and found.tip != self._handed_over[agent]
        is_mended = has_moved and not (found.conflicts or found.dirty)
        if (earlier or was_handed_over) and not (has_finished or is_mended):
            return earlier
        item = review_item(agent, work, self._done_tasks.get(agent), time.time())
        check = await self._checks.compare(agent)
        notes = [f"Check: {check}"] if check else []
        if found.conflicts:
            notes.append(f"It conflicts in {some(found.conflicts)}.")
        if is_mended:
            self._end_hand_over(agent)
            item = replace(item, title="has mended its branch, which is ready to merge")
        elif was_handed_over:
            item = replace(item, title="has not mended its branch")
        item = replace(item, text="\n".join([item.text, *notes]))
        return replace(item, created=earlier.created) if earlier else item

    def _end_hand_over(self, agent: str) -> None:
        if self._handed_over.pop(agent, None):
            self._store.set_fact(_HANDED_OVER, dict(self._handed_over))
