"""Makes, reviews and removes the agents' worktrees. Nothing here deletes work unasked."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from control_room.agents.agent import Agent, Workplace
from control_room.agents.roster import Roster
from control_room.base import workers
from control_room.base.background import Tasks, Warn
from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt, suggestion
from control_room.config.current import CurrentSettings
from control_room.git import changes, extras, losses, overlap, programs, worktrees
from control_room.git.state import head, is_ancestor
from control_room.model import FileChange, Worktree
from control_room.model.events import Event, Events, TurnChanged
from control_room.room.worktrees.linked import LinkedBranches
from control_room.store.store import Store

_CALM = 1.0
"""Turns that end within this many seconds cost one look for shared files."""


class WorktreeManager:
    def __init__(
        self,
        paths: RoomPaths,
        settings: CurrentSettings,
        roster: Roster,
        store: Store,
        events: Events,
        tasks: Tasks,
        warn: Warn,
        linked: LinkedBranches,
    ) -> None:
        self.linked = linked
        self.trees: dict[str, Worktree] = {}
        self.shared: dict[str, list[str]] = {}
        """The files that several worktrees have changed, and whose they are."""
        self.on_change: Callable[[], None] = lambda: None
        """Called after a merge, a removal, or a turn in a worktree."""
        self._paths = paths
        self._settings = settings
        self._roster = roster
        self._store = store
        self._tasks = tasks
        self._warn = warn
        self._project = self._paths.root
        self._changing = asyncio.Lock()
        self._look: asyncio.Task[None] | None = None
        self._again = False
        events.subscribe(self._follow)

    async def open(self) -> None:
        self.trees = await self._store.fact_as(dict[str, Worktree], "worktrees", {})
        for tree in self.trees.values():
            if tree.sandboxed:
                programs.mark_confined(Path(tree.top))

    async def prepare(self, agent: Agent) -> Workplace | None:
        """Return an agent's worktree, made if need be, or None. Raise RoomError on a failure."""
        sandboxed = not agent.plain and self._settings.value.sandbox_of(agent.settings) is not None
        if not agent.settings.worktree:
            if sandboxed:
                programs.mark_confined(Path(agent.cwd))
            return None
        name = agent.name
        done = self._paths.agent_files(name) / "set-up"
        async with self._changing:
            tree, warnings = await workers.PROGRAMS.run(self._make, name, agent.settings.base, done)
            warning = f"In {name}'s worktree: {' '.join(warnings)}" if warnings else None
            self._warn(f"worktree {name}", warning)
            if sandboxed:
                tree = replace(tree, sandboxed=True)
                programs.mark_confined(Path(tree.top))
            if tree != self.trees.get(name):
                self.trees[name] = tree
                await self._store.set_fact("worktrees", self.trees)
        return Workplace(Path(tree.path), tree.branch, self._settings.value.worktrees.setup, done)

    def _make(self, name: str, base: str | None, done: Path) -> tuple[Worktree, list[str]]:
        """Return an agent's worktree, made if need be, and warnings about what a new one lacks."""
        tree = self.trees.get(name)
        if tree and Path(tree.top).exists():
            return tree, []
        done.unlink(missing_ok=True)
        if tree:
            warnings = worktrees.restore(self._project, tree)
        else:
            path = self._paths.worktree(name)
            tree, warnings = worktrees.create(self._project, path, name, base, self._trusts(base))
        try:
            warnings += extras.add(self._project, tree, self._settings.value.worktrees.copy)
        except OSError as error:
            raise RoomError(
                f"Cannot copy {error.filename} to {name}'s worktree: {error}."
            ) from None
        return tree, warnings

    def _trusts(self, base: str | None) -> bool:
        """Return whether hooks may run on a base, which a confined agent may have written."""
        if base is None or not any(tree.sandboxed for tree in self.trees.values()):
            return True
        return is_ancestor(self._project, base, "HEAD")

    def tree(self, name: str) -> Worktree:
        """Return an agent's worktree, even after its release."""
        for tree in self.trees.values():
            if tree.agent.casefold() == name.casefold():
                return tree
        if agent := self._roster.find(name):
            raise RoomError(f"{agent.name} has no worktree. Give it `worktree: true`, and reload.")
        if branch := self.linked.find(name):
            raise RoomError(
                f"The worktree of {branch.agent} is in another room, so do this there. "
                "Here its branch can be read, commented on and merged."
            )
        names = [*self.trees, *(branch.agent for branch in self.linked.all())]
        raise RoomError(f"No worktree is {excerpt(name)!r}.{suggestion(name, names)}")

    def branch(self, name: str) -> Worktree:
        """Return an agent's worktree, or for `NAME@ROOM` the branch that is fetched from there."""
        return self.linked.find(name) or self.tree(name)

    # Review

    async def changes(self, name: str) -> list[FileChange]:
        """Return an agent's changes, or without a worktree what is uncommitted in its folder."""
        if branch := self.linked.find(name):
            return await self.linked.changes(branch)
        agent = self._roster.find(name)
        if agent and not agent.settings.worktree:
            return await workers.PROGRAMS.run(changes.uncommitted_files, Path(agent.cwd))
        tree = self.tree(name)
        return await workers.PROGRAMS.run(lambda: changes.files(Path(tree.top), self._start(tree)))

    def _start(self, tree: Worktree) -> str:
        return changes.start_of(Path(tree.top), tree.base, head(self._project))

    async def losses(self, name: str) -> list[str]:
        copied = self._settings.value.worktrees.copy
        return await workers.PROGRAMS.run(losses.losses, self._project, self.tree(name), copied)

    async def clean(self, name: str, *, force: bool) -> list[str]:
        """Remove a worktree and its branch. Returns what was lost."""
        async with self._changing:
            tree = self.tree(name)
            if (agent := self._roster.find(name)) and agent.settings.worktree:
                raise RoomError(f"{agent.name} works there. Release it first.")
            lost = await self.losses(name)
            if lost and not force:
                listed = "".join(f"\n  {line}" for line in lost)
                raise RoomError(
                    f"Nothing was removed. This would be lost:{listed}\n"
                    "Merge, push or copy it, or add --force."
                )
            await workers.PROGRAMS.run(worktrees.remove, self._project, tree)
            del self.trees[tree.agent]
            self._warn(f"worktree {tree.agent}", None)
            await self._store.set_fact("worktrees", self.trees)
        self.look_soon()
        return lost

    # Two agents in one file

    def _follow(self, event: Event) -> None:
        if isinstance(event, TurnChanged) and event.turn.ended and event.turn.agent in self.trees:
            self.look_soon()

    def look_soon(self) -> None:
        """Compare the worktrees again, since one of them or the project has changed."""
        self.on_change()
        self._again = True
        if (len(self.trees) > 1 or self.shared) and (self._look is None or self._look.done()):
            self._look = self._tasks.start(self._look_for_shared_files())

    async def _look_for_shared_files(self) -> None:
        while self._again:
            await asyncio.sleep(_CALM)
            self._again = False
            trees = list(self.trees.values())
            self.shared = await workers.PROGRAMS.run(overlap.shared_files, self._project, trees)
            lines = [
                f"{' and '.join(who)} are {'both' if len(who) == 2 else 'all'} changing {file}."
                for file, who in self.shared.items()
            ]
            more = f" And {len(lines) - 3} more files." if len(lines) > 3 else ""
            self._warn("shared files", " ".join(lines[:3]) + more or None)
