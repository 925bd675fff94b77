"""Runs `worktrees.check` on agents' work, and keeps each result until the files change."""

from __future__ import annotations

import asyncio
import shlex
import time
from collections import defaultdict
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from control_room.agents.roster import Roster
from control_room.base import workers
from control_room.base.background import Tasks, Wakeup, Warn
from control_room.base.durations import seconds
from control_room.base.errors import RoomError, explain
from control_room.config.current import CurrentSettings
from control_room.git import branches
from control_room.git.run import GitError
from control_room.model.branches import CheckResult, CheckStatus
from control_room.model.events import (
    BranchChanged,
    CheckPrinted,
    Event,
    Events,
    SettingsChanged,
    TurnChanged,
)
from control_room.room.worktrees.confining import Confiner
from control_room.room.worktrees.log import Log, Progress, ending
from control_room.room.worktrees.manager import WorktreeManager
from control_room.store.store import Store
from control_room.terminal.logged import run_logged

_FACT = "checks"
_LOOK_AGAIN = 15.0
"""Nothing reports an edit outside a turn, so checked files are compared this often."""
_ANNOUNCE_AFTER = 0.2
_SETUP_FAILED = "The set-up failed in the temporary worktree."


class _Kept(Struct, frozen=True):
    result: CheckResult
    files: str | None
    """The fingerprint of the files that were checked, or None if git gave none."""


@dataclass
class _Run:
    result: CheckResult
    log: Log
    task: asyncio.Task[CheckResult]


class Checks:
    """Runs one check at a time for each agent, since two would share its ports."""

    def __init__(
        self,
        settings: CurrentSettings,
        roster: Roster,
        worktrees: WorktreeManager,
        confiner: Confiner,
        store: Store,
        events: Events,
        tasks: Tasks,
    ) -> None:
        self._settings = settings
        self._roster = roster
        self._worktrees = worktrees
        self._confiner = confiner
        self._store = store
        self._events = events
        self._tasks = tasks
        self._kept: dict[str, _Kept] = {}
        self._own_runs: dict[str, _Run] = {}
        self._latest: dict[str, _Run] = {}
        """Each agent's latest run, in its own folder or on a merged result."""
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._unannounced: set[str] = set()
        self._wakeup = Wakeup()
        events.subscribe(self._follow)

    async def open(self, warn: Warn) -> None:
        self._kept = await self._store.fact_as(dict[str, _Kept], _FACT, {})
        self._tasks.supervise("Comparing checked files", self._keep_comparing, warn)

    @property
    def command(self) -> str | None:
        return (self._settings.value.worktrees.check or "").strip() or None

    def status(self, name: str) -> CheckStatus | None:
        """Return how the check stands in an agent's own folder, or None if it has not run."""
        run, kept = self._own_runs.get(name), self._kept.get(name)
        if run and not run.task.done():
            return "running"
        return kept.result.status if kept and self.command else None

    def place(self, name: str) -> tuple[str, Path]:
        """Return an agent's name as the room spells it, and the folder that its check runs in."""
        agent = self._roster.find(name)
        if agent and not agent.settings.worktree:
            return agent.name, Path(agent.cwd)
        tree = self._worktrees.tree(name)
        return tree.agent, Path(tree.path)

    async def verify(self, name: str, progress: Progress | None = None) -> CheckResult:
        """Run the check in an agent's folder, or join the run there. It outlasts its caller."""
        name, folder = self.place(name)
        run = self._own_runs.get(name)
        if run is None or run.task.done():
            log = Log(lambda: self.announce_soon(name))
            result = self._new_result(name)
            run = self._start(result, log, self._check_own_folder(result, folder, log))
            self._own_runs[name] = run
        return await self._wait(run, progress)

    async def verify_merged(self, name: str, folder: Path, merge_log: Log) -> CheckResult:
        """Run the set-up and the check in a new folder. Cancelling this ends them."""
        result, setup = self._new_result(name), self._settings.value.worktrees.setup
        line = result.command
        if setup:
            give_up = f"{{ echo {shlex.quote(_SETUP_FAILED)}; false; }}"
            line = f"sh -c {shlex.quote(setup)} || {give_up} && sh -c {shlex.quote(line)}"
        return await self._start(result, merge_log, self._run(result, line, folder, merge_log)).task

    async def latest(self, name: str, progress: Progress | None = None) -> CheckResult | None:
        """Return the latest run with all its kept output. With `progress`, follow it to its end."""
        branch = self._worktrees.linked.find(name)
        name = branch.agent if branch else self.place(name)[0]
        run = self._latest.get(name)
        if run and not run.task.done():
            if progress:
                return await self._wait(run, progress)
            return replace(run.result, output=run.log.text)
        await self.compare(name)
        kept = self._kept.get(name)
        result = kept.result if kept else None
        if run and not run.task.cancelled() and not run.task.exception():
            if result is None or run is not self._own_runs.get(name):
                result = run.task.result()
            result = replace(result, output=run.log.text)
        if result and progress:
            await progress(result.output)
        return result

    async def compare(self, name: str) -> CheckStatus | None:
        """Return the status, which turns stale if the files or the command have changed."""
        kept = self._kept.get(name)
        if kept is None or kept.result.status == "stale":
            return self.status(name)
        try:
            found = await self._fingerprint(self.place(name)[1])
        except RoomError:  # The agent or its worktree has gone.
            self._keep(name, None)
            return None
        files = found.all if found else None
        changed = files != kept.files or kept.result.command != self.command
        if changed and self._kept.get(name) is kept:
            self._keep(name, _Kept(replace(kept.result, status="stale"), None))
        return self.status(name)

    async def has_passed(self, name: str) -> bool:
        """Return whether the files are known to be the very ones that passed."""
        return await self.compare(name) == "passed" and self._kept[name].files is not None

    def _new_result(self, name: str) -> CheckResult:
        if self.command is None:
            raise RoomError(
                "No check is set. Add one to agents.yaml, such as `worktrees: {check: npm test}`, "
                "and run `control-room reload`."
            )
        return CheckResult(agent=name, command=self.command, status="running", started=time.time())

    def _start(self, result: CheckResult, log: Log, work: Coroutine[Any, Any, CheckResult]) -> _Run:
        announcement = BranchChanged(result.agent)
        run = self._latest[result.agent] = _Run(result, log, self._tasks.start(work))
        run.task.add_done_callback(lambda _: self._events.emit(announcement))
        asyncio.get_running_loop().call_soon(self._events.emit, announcement)
        return run

    async def _wait(self, run: _Run, progress: Progress | None) -> CheckResult:
        if progress:
            await run.log.follow(run.task, progress)
        await asyncio.wait([run.task])
        if run.task.cancelled():
            raise RoomError("The check was stopped before it ended.")
        return run.task.result()

    async def _check_own_folder(self, result: CheckResult, folder: Path, log: Log) -> CheckResult:
        before = await self._fingerprint(folder)
        result = await self._run(result, result.command, folder, log)
        after = await self._fingerprint(folder)
        # Only tracked files count here, since a check may write reports that git does not ignore.
        if before and after and before.tracked != after.tracked and result.status == "passed":
            result = replace(result, status="stale")
        self._keep(result.agent, _Kept(result, after.all if after else None))
        self._wakeup.wake()
        return result

    async def _run(self, result: CheckResult, line: str, folder: Path, log: Log) -> CheckResult:
        limit, confined = self._settings.value.worktrees.check_timeout, False
        try:
            async with self._turns[result.agent]:
                launch, confined = await self._confiner.launch(
                    result.agent, line, folder, log.write
                )
                status = await run_logged(
                    launch.argv, dict(launch.env), folder, seconds(limit), log.write
                )
            outcome = _outcome(status, limit)
            if status and log.text.rstrip().endswith(_SETUP_FAILED):
                outcome = "did not run, since `worktrees.setup` failed"
        except (RoomError, OSError) as error:
            status, outcome = None, "did not run"
            log.write(f"{explain(error, folder)}\n")
        return replace(
            result,
            status="passed" if status == 0 else "failed",
            outcome=outcome,
            output=ending(log.text),
            confined=confined,
            ended=time.time(),
        )

    async def _fingerprint(self, folder: Path) -> branches.Fingerprint | None:
        try:
            return await workers.PROGRAMS.run(branches.fingerprint, folder)
        except GitError:
            return None

    def _keep(self, name: str, kept: _Kept | None) -> None:
        if kept:
            self._kept[name] = kept
        else:
            self._kept.pop(name, None)
        self._store.set_fact(_FACT, dict(self._kept))
        self._events.emit(BranchChanged(name))

    def announce_soon(self, name: str) -> None:
        """Tell the screens that there is more output, at most a few times a second."""

        def announce() -> None:
            self._unannounced.discard(name)
            self._events.emit(CheckPrinted(name))

        if name not in self._unannounced:
            self._unannounced.add(name)
            asyncio.get_running_loop().call_later(_ANNOUNCE_AFTER, announce)

    def _follow(self, event: Event) -> None:
        if isinstance(event, TurnChanged | SettingsChanged):
            self._wakeup.wake()
        if isinstance(event, TurnChanged) and event.turn.agent in self._kept:
            kept = self._kept[event.turn.agent]
            # Without git, any later turn may have changed the files.
            later = event.turn.started > kept.result.started
            if later and kept.files is None and kept.result.status != "stale":
                self._keep(event.turn.agent, _Kept(replace(kept.result, status="stale"), None))

    async def _keep_comparing(self) -> None:
        while True:
            statuses = [await self.compare(name) for name in list(self._kept)]
            any_fresh = "passed" in statuses or "failed" in statuses
            await self._wakeup.wait(_LOOK_AGAIN if any_fresh else None)


def _outcome(status: int | None, limit: str) -> str:
    if status is None:
        return f"was stopped after {limit}, which is `worktrees.check_timeout`"
    if status < 0:
        return f"was ended by signal {-status}"
    return f"failed with status {status}" if status else "passed"
