"""Moves an agent to another CLI, and tells the new one what has been done so far."""

from __future__ import annotations

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.profiles import absent_programs
from control_room.agents.sandbox.support import why_unconfined
from control_room.base import workers
from control_room.base.errors import RoomError, explain
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.config.handoff import on_cli
from control_room.config.settings import AgentSettings
from control_room.git.state import checkout_of
from control_room.model import FileChange, Request
from control_room.permissions.gate import Gate
from control_room.relay.relay import Relay
from control_room.room.board.graph import TaskGraph
from control_room.room.history.turns import TurnHistory
from control_room.room.team import handoff_brief
from control_room.room.team.lifecycle import AgentLifecycle
from control_room.room.team.saved import SavedTeam
from control_room.store.store import Store
from control_room.vendors import BUILT_IN

_AHEAD_OF_ALL_MAIL = -10


@dataclass
class Handoffs:
    paths: RoomPaths
    settings: CurrentSettings
    lifecycle: AgentLifecycle
    saved: SavedTeam
    relay: Relay
    gate: Gate
    store: Store
    turns: TurnHistory
    task_graph: TaskGraph
    changes: Callable[[str], Awaitable[list[FileChange]]]
    environment: Callable[[], Mapping[str, str]]

    async def hand_off(self, agent: Agent, cli: str) -> None:
        """Move an agent. If it cannot run on that CLI, raise RoomError and leave it running."""
        if agent.plain:
            raise RoomError(f"{agent.name} is a plain pane, so it has no work to hand off.")
        if not cli:
            raise RoomError(f"Name the CLI to move to: {', '.join(BUILT_IN)} or a program.")
        if cli.casefold() == agent.cli.casefold():
            raise RoomError(
                f"{agent.name} already runs on {agent.cli}. For a new conversation there, run: "
                f"control-room restart {agent.name} --fresh"
            )
        spawned = self.saved.spawned.get(agent.name)
        own = spawned.settings if spawned else self.settings.value.agents.get(agent.name)
        if own is None:
            raise RoomError(f"{agent.name} has been taken out of the room's file.")
        moved = on_cli(own, cli)
        if problem := await workers.PROGRAMS.run(self._find_problem, agent, moved):
            raise RoomError(f"{agent.name} stays on {agent.cli}. {problem}")
        send_brief = partial(self._brief, agent, agent.cli)
        # A command that is interrupted must not leave the agent half moved.
        await asyncio.shield(self.lifecycle.hand_off(agent, own, moved, send_brief))

    def _find_problem(self, agent: Agent, moved: AgentSettings) -> str | None:
        """Return why an agent cannot run with these settings, or None. This blocks."""
        room, cli = self.settings.value, moved.cli or ""
        for key, problem in moved.problems(self.paths.root).items():
            return f"{key}: {problem}"
        for problem in absent_programs(replace(room, agents={agent.name: moved})):
            return problem
        if "/" in cli and not moved.command and not shutil.which(Path(agent.cwd, cli)):
            return f"{cli} is not a program. Check the path."
        if room.sandbox_of(moved) is None or agent.confinement.problem:
            return None
        why = why_unconfined(moved, {**self.environment(), **moved.env}, Path(agent.cwd))
        return f"It is in a sandbox, and would leave it on {cli}. {why}" if why else None

    async def _brief(self, agent: Agent, old_cli: str) -> None:
        """Queue the brief. The old program has ended, so its last turn and edits are in it."""
        await self.turns.caught_up()
        changes: list[FileChange] | str
        readable: set[str] = set()
        try:
            changes = await self.changes(agent.name)
            readable = await self._readable(agent, changes[: handoff_brief.MOST_FILES])
        except (RoomError, OSError) as error:
            changes = explain(error)
        turns = await self.store.turns(agent.name, handoff_brief.MOST_TURNS)
        work = handoff_brief.WorkSoFar(
            first_task=agent.settings.task,
            current_task=self.task_graph.current(agent.name),
            open_tasks=[task for task in self.task_graph.owned_by(agent.name) if task.is_open],
            turns=sorted(turns, key=lambda turn: turn.started),
            changes=changes,
            readable=readable,
            branch=agent.workplace.branch if agent.workplace else None,
        )
        text = handoff_brief.brief(agent.name, old_cli, work)
        await self.relay.tell(
            agent.name, text, thread=handoff_brief.THREAD, priority=_AHEAD_OF_ALL_MAIL
        )

    async def _readable(self, agent: Agent, files: list[FileChange]) -> set[str]:
        """Return the files that no `deny` or `ask` rule keeps the agent from reading."""
        top = await workers.PROGRAMS.run(checkout_of, Path(agent.cwd)) or Path(agent.cwd)

        async def may_read(path: str) -> bool:
            input = {"file_path": str(top / path)}
            read = Request(
                id="",
                agent=agent.name,
                tool="Read",
                input=input,
                created=time.time(),
                cwd=agent.cwd,
            )
            verdict = await self.gate.judge(read)
            return not (verdict and verdict.rule) or verdict.decision == "allow"

        return {
            file.path
            for file in files
            if await may_read(file.path) and await may_read(file.renamed_from or file.path)
        }
