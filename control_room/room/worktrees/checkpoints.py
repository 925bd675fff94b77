"""Keeps the checkpoints of each checkout that agents work in, and runs git for them in order."""

from __future__ import annotations

import asyncio
import hashlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from control_room.agents.agent import Agent
from control_room.base import workers
from control_room.base.errors import RoomError, explain
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.git.checkpoints.log import TurnLog

T = TypeVar("T")


class Checkout:
    """Gives one piece of work at a time the use of a checkout's `TurnLog`, off the loop."""

    def __init__(self, top: Path, folder: Path) -> None:
        self.top = top
        self._folder = folder
        self._log: TurnLog | None = None
        self._lock = asyncio.Lock()
        self._latest = (0.0, "")
        """When the latest snapshot was begun, and its id."""

    async def run(self, work: Callable[[TurnLog], T]) -> T:
        """Return the work's result. The caller may be cancelled, and the work still runs alone."""
        return await asyncio.shield(self._run(work))

    async def _run(self, work: Callable[[TurnLog], T]) -> T:
        async with self._lock:
            return await workers.PROGRAMS.run(self._work_on_log, work)

    def _work_on_log(self, work: Callable[[TurnLog], T]) -> T:
        try:
            if self._log is None or not self._folder.exists():
                self._log = TurnLog(self.top, self._folder)
            return work(self._log)
        except OSError as error:
            raise RoomError(explain(error)) from None

    def snapshot(self, log: TurnLog, asked: float, *, starts_turn: bool = False) -> str:
        """Return a snapshot begun after `asked`, so that agents who ask together share one."""
        if self._latest[0] <= asked:
            self._latest = time.monotonic(), log.snapshots.take(starts_turn=starts_turn)
        return self._latest[1]


class SavedCheckouts:
    """Finds the checkout of each agent. Agents that work in the same one share it."""

    def __init__(self, paths: RoomPaths, settings: CurrentSettings, notes: dict[str, str]) -> None:
        self._paths = paths
        self._settings = settings
        self._notes = notes
        self._known: dict[Path, Checkout] = {}

    def of(self, agent: Agent) -> Checkout:
        """Return an agent's checkout. Raises RoomError, saying why, if it has no checkpoints."""
        paths, folder = self._paths, Path(agent.cwd)
        if not self._settings.value.checkpoints:
            raise RoomError("There is no undo, because the room has `checkpoints: false`.")
        if agent.plain:
            raise RoomError(f"{agent.name} is a plain pane, which has no turns to undo.")
        if agent.settings.worktree and not agent.workplace:
            raise RoomError(f"{agent.name} has no worktree yet, so it has no turns to undo.")
        top = next((up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")), None)
        # A repository around the room's state, as one of dotfiles is, would have that saved too.
        if top is None or paths.state.is_relative_to(top):
            text = f"There is no undo in {folder}, which has no git repository of its own."
            if folder != paths.workspace(agent.name):
                self._notes[f"undo in {folder}"] = text
            raise RoomError(f"{text} To have it, run `git init` there.")
        self._notes.pop(f"undo in {folder}", None)
        top = top.resolve()
        if top not in self._known:
            # The name must stay the same when the project is moved.
            place = (
                f"worktree {agent.name}" if agent.workplace else os.path.relpath(top, paths.root)
            )
            name = hashlib.sha256(os.fsencode(place)).hexdigest()[:12]
            self._known[top] = Checkout(top, paths.state / "checkpoints" / name)
        return self._known[top]

    def find(self, agent: Agent) -> Checkout | None:
        try:
            return self.of(agent)
        except RoomError:
            return None
