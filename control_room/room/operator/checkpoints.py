"""Handles the actions that list an agent's checkpoints, and undo and redo its turns."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from control_room.actions.subjects.checkpoints import DiffTurn, ListCheckpoints, Redo, Undo
from control_room.agents.agent import Agent
from control_room.agents.profile import TYPING_PAUSE
from control_room.agents.roster import Roster
from control_room.base.errors import RoomError
from control_room.git.checkpoints import undoing
from control_room.git.checkpoints.log import TurnLog
from control_room.git.run import printable
from control_room.git.state import some
from control_room.model import FileChange
from control_room.model.checkpoints import Checkpoint, Reversal
from control_room.model.events import CheckpointsChanged
from control_room.relay.relay import Relay
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles
from control_room.room.worktrees.checkpoints import Checkout
from control_room.room.worktrees.turn_checkpoints import NOTICE_ENDING, CheckpointRecorder

_NOTICE_WAIT = 20.0
"""Seconds to wait for an agent that is only reading the notice of the last undo."""


@dataclass
class CheckpointHandlers:
    recorder: CheckpointRecorder
    roster: Roster
    relay: Relay

    async def _checkout(self, agent: Agent) -> Checkout:
        """Return an agent's checkout, once the turns that have ended are saved."""
        checkout = self.recorder.checkouts.of(agent)
        self.recorder.agents[agent.name].end_typed_turn(least=TYPING_PAUSE)
        await self.recorder.caught_up()
        return checkout

    @handles(ListCheckpoints)
    async def list_checkpoints(self, action: ListCheckpoints, actor: Actor) -> list[Checkpoint]:
        agent = self.roster[action.agent]

        def read(log: TurnLog) -> list[Checkpoint]:
            return [
                Checkpoint(
                    turn=turn.number,
                    created=turn.created,
                    files=[printable(path) for path in turn.files],
                    undone=turn.undone,
                    open=turn.after is None,
                    turn_id=turn.turn_id,
                )
                for turn in log.turns_of(agent.name)
            ]

        return await (await self._checkout(agent)).run(read)

    @handles(DiffTurn)
    async def diff_turn(self, action: DiffTurn, actor: Actor) -> list[FileChange]:
        agent = self.roster[action.agent]

        def read(log: TurnLog) -> list[FileChange]:
            turn, snapshots = undoing.find_turn(log, agent.name, action.turn), log.snapshots
            changes, _ = snapshots.changes(turn.before, turn.after or snapshots.take())
            return snapshots.diff(changes["files"])

        return await (await self._checkout(agent)).run(read)

    @handles(Undo)
    async def undo(self, action: Undo, actor: Actor) -> Reversal:
        agent = self.roster[action.agent]

        def propose(log: TurnLog) -> undoing.Proposal:
            path = None if action.path is None else _inside(log.snapshots.top, action.path)
            return undoing.propose_undo(log, agent.name, action.to, path)

        done = await self._reverse(agent, action, propose, undoing.undo)
        what = "one file of your work" if action.path else "your work"
        self._tell(agent, action, done, f"The operator undid {what} in {done.name_turns()}.")
        return done

    @handles(Redo)
    async def redo(self, action: Redo, actor: Actor) -> Reversal:
        agent = self.roster[action.agent]
        done = await self._reverse(
            agent, action, lambda log: undoing.propose_redo(log, agent.name), undoing.redo
        )
        self._tell(agent, action, done, f"The operator brought back your {done.name_turns()}.")
        return done

    async def _reverse(
        self,
        agent: Agent,
        action: Undo | Redo,
        propose: Callable[[TurnLog], undoing.Proposal],
        carry_out: Callable[[TurnLog, str, undoing.Proposal], None],
    ) -> Reversal:
        checkout = await self._checkout(agent)
        await self._wait_until_at_rest(agent, force=action.force)

        def work(log: TurnLog) -> Reversal:
            # A turn that starts from here on waits for the checkout, and so comes after this.
            working = {turn.agent for turn in log.turns if not (turn.after or turn.cut_off)}
            if agent.name in working:
                raise _is_working(agent.name)
            log.end_cut_off_turns()
            proposal = propose(log)
            proposal.objections += [f"{name} is working in the same folder." for name in working]
            described = undoing.describe(log.snapshots, proposal)
            if action.preview:
                return described
            if action.expected not in (None, described.digest()):
                raise RoomError(
                    "Nothing was changed, because the preview is out of date. Try again."
                )
            if described.objections and not action.force:
                reasons = "\n".join(described.objections)
                raise RoomError(f"Nothing was changed. {reasons}\nTo do it anyway, add --force.")
            carry_out(log, agent.name, proposal)
            return described

        return await checkout.run(work)

    async def _wait_until_at_rest(self, agent: Agent, *, force: bool) -> None:
        """Raise RoomError if the agent is working, unless it is only reading our last notice."""
        turns = self.recorder.agents[agent.name]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_NOTICE_WAIT):
                while turns.open and turns.reads_notice:
                    await turns.open.ended.wait()
                    await self.recorder.caught_up()
        if turns.open and agent.state == "unknown":
            if not force:
                raise RoomError(
                    f"{agent.name} is not at its prompt, so it may be working. "
                    "If it is not, add --force."
                )
            turns.end()
            await self.recorder.caught_up()
        elif turns.open:
            raise _is_working(agent.name)

    def _tell(self, agent: Agent, action: Undo | Redo, done: Reversal, news: str) -> None:
        if action.preview:
            return
        self.recorder.warn(f"{agent.name}:undo", None)
        self.recorder.events.emit(CheckpointsChanged(agent.name))
        if agent.settings.mode == "multi-threaded":
            return  # Each of its turns starts afresh, so it remembers nothing to correct.
        lines = [news]
        if done.files:
            paths = some([file.path for file in done.files])
            lines.append(f"These files changed, so read them again before you edit them: {paths}.")
        lines += [*done.effects()[:10], NOTICE_ENDING]
        self.relay.note(agent.name, "\n".join(lines))


def _is_working(name: str) -> RoomError:
    return RoomError(f"{name} is working. Wait, or run `control-room interrupt {name}` first.")


def _inside(top: Path, path: str) -> str:
    """Return a path as it is named from the top of a checkout."""
    whole = Path(os.path.normpath(top / path))
    whole = whole.parent.resolve() / whole.name
    if not whole.is_relative_to(top):
        raise RoomError(f"{path} is outside the agent's checkout, {top}.")
    return str(whole.relative_to(top))
