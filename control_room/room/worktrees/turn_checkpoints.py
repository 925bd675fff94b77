"""Saves an agent's checkout when each of its turns starts and ends."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any

from control_room.agents.agent import Agent
from control_room.base.background import Tasks, Warn
from control_room.base.errors import RoomError
from control_room.git.checkpoints.log import SavedTurn, TurnLog
from control_room.model import SYSTEM, Message
from control_room.model.events import CheckpointsChanged, Events
from control_room.room.worktrees.checkpoints import Checkout, SavedCheckouts

LONGEST_WAIT = 10.0
"""Seconds that a turn waits for its checkpoint, before it goes on without one."""
_HEAD_START = 0.5
"""Seconds that a starting program and the screen get, before the first save competes with them."""
NOTICE_ENDING = "Change nothing because of this notice, and do not reply."
"""How the message about an undo or a redo ends."""


@dataclass
class OpenTurn:
    checkout: Checkout
    typed: bool
    """Whether the operator's Enter began it, in a program that reports no turns."""
    asked: float = field(default_factory=time.monotonic)
    may_start: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    started: float = math.inf
    """When the agent was let go on, on the monotonic clock."""
    saved: SavedTurn | None = None
    turn_id: str | None = None
    read_notice: bool = False


class TurnCheckpoints:
    """Follows one agent's turns. Whoever can hold the agent back awaits `taken` first."""

    def __init__(self, agent: Agent, recorder: CheckpointRecorder) -> None:
        self.agent = agent
        self.open: OpenTurn | None = None
        self.reads_notice = False
        """Whether its latest mail was only the notice of an undo or a redo."""
        self._recorder = recorder

    def prepare(self) -> None:
        self._recorder.prepare(self.agent)

    async def before_mail(self, batch: Sequence[Message]) -> None:
        """Take the checkpoint before a message is handed to a program that would not wait."""
        is_notice = all(m.sender == SYSTEM and m.body.endswith(NOTICE_ENDING) for m in batch)
        profile = self.agent.profile
        if profile is None or profile.holds_turn:
            self.reads_notice = is_notice and self.open is None
            return
        if self.open is None or self.open.turn_id is None:
            self.begin()
            self.reads_notice = is_notice
        turn = self.open
        await self.taken()
        if turn and turn is self.open and not turn.turn_id and self.agent.look().obstacle:
            self.end()  # The message has to wait after all.

    def begin(self, *, typed: bool = False) -> None:
        """Start the checkpoint of a new turn, after ending any turn that is still open."""
        self.end()
        checkout = self._recorder.checkouts.find(self.agent)
        if checkout:
            self.open = OpenTurn(checkout, typed)
            self._recorder.start(self._save_start(self.open))

    def prompted(self, turn_id: str) -> None:
        if self.open is None or self.open.turn_id not in (None, turn_id):
            self.begin()
        if self.open:
            self.open.turn_id = turn_id

    async def taken(self) -> None:
        """Wait until the open turn has its checkpoint, or has to do without."""
        if self.open:
            await self.open.may_start.wait()

    def before_enter(self) -> asyncio.Task[None] | None:
        """Return what the operator's Enter must wait for, if it may start an unreported turn."""
        agent = self.agent
        if agent.profile is None or agent.profile.holds_turn:
            return None
        if self.open and agent.state in ("working", "blocked"):
            return None
        self.begin(typed=True)
        return self._recorder.start(self.taken()) if self.open else None

    def status_changed(self) -> None:
        if not self.agent.status.obstacle:
            self.end_typed_turn()

    def end_typed_turn(self, *, least: float = 0.0) -> None:
        """End a typed turn whose program is idle, having had its Enter `least` seconds ago."""
        turn, agent = self.open, self.agent
        if turn and turn.typed and agent.state == "idle":
            answered = agent.pane.last_output > turn.started
            if answered and time.monotonic() - turn.started >= least:
                self.end()

    def end(self) -> None:
        turn, self.open = self.open, None
        if turn:
            turn.read_notice, self.reads_notice = self.reads_notice, False
            self._recorder.start(self._save_end(turn, time.monotonic()))
            turn.ended.set()

    async def _save_start(self, turn: OpenTurn) -> None:
        def save(log: TurnLog) -> None:
            before = turn.checkout.snapshot(log, turn.asked, starts_turn=True)
            if not turn.may_start.is_set():  # Else it may hold some of the turn's own edits.
                turn.saved = log.begin(self.agent.name, before)

        try:
            async with asyncio.timeout(LONGEST_WAIT):
                await turn.checkout.run(save)
            self._warn(None)
        except TimeoutError:
            self._warn(f"Saving {turn.checkout.top} took over {LONGEST_WAIT:g} seconds.")
        except RoomError as error:
            self._warn(str(error))
        finally:
            turn.started = time.monotonic()
            turn.may_start.set()

    async def _save_end(self, turn: OpenTurn, asked: float) -> None:
        def save(log: TurnLog) -> None:
            if turn.saved:
                turn.saved.read_notice = turn.read_notice
                try:
                    log.end(turn.saved, turn.checkout.snapshot(log, asked), turn.turn_id)
                except (RoomError, OSError):
                    turn.saved.cut_off = True
                    raise
            if log.needs_pruning:
                log.prune()

        try:
            await turn.checkout.run(save)
        except RoomError as error:
            self._warn(str(error))
        self._recorder.events.emit(CheckpointsChanged(self.agent.name))

    def _warn(self, cause: str | None) -> None:
        name = self.agent.name
        text = f"{name}'s checkpoint failed, so its turn cannot be undone. {cause}"
        self._recorder.warn(f"{name}:checkpoint", text if cause else None)


class CheckpointRecorder:
    """Holds each agent's `TurnCheckpoints`, and the saves that are under way."""

    def __init__(self, checkouts: SavedCheckouts, events: Events, warn: Warn) -> None:
        self.checkouts = checkouts
        self.events = events
        self.warn = warn
        self.agents: dict[str, TurnCheckpoints] = {}
        self._tasks = Tasks()
        self._saving: set[asyncio.Task[None]] = set()

    def follow(self, agent: Agent) -> TurnCheckpoints:
        self.agents[agent.name] = TurnCheckpoints(agent, self)
        return self.agents[agent.name]

    def prepare(self, agent: Agent) -> None:
        """Save a starting agent's checkout, so that its first turn waits only for what changed."""
        checkout = self.checkouts.find(agent)
        if checkout:
            self._tasks.start(self._save_soon(agent.name, checkout, time.monotonic()))

    async def _save_soon(self, name: str, checkout: Checkout, asked: float) -> None:
        await asyncio.sleep(_HEAD_START)
        self.start(self._save_ahead(name, checkout, asked))

    async def _save_ahead(self, name: str, checkout: Checkout, asked: float) -> None:
        def save(log: TurnLog) -> bool:
            checkout.snapshot(log, asked, starts_turn=True)
            undo = log.last_undo(name)
            return undo is not None and not undo.finished

        try:
            unfinished = await checkout.run(save)
        except RoomError as error:
            self.warn(f"{name}:checkpoint", f"{name}'s folder cannot be saved for undo. {error}")
            return
        if unfinished:
            self.warn(
                f"{name}:undo",
                f"An undo or redo for {name} stopped part of the way, and nothing is lost. "
                f"Run `control-room undo {name}` to go back, or `redo {name}` to keep the turn.",
            )

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._tasks.start(work)
        self._saving.add(task)
        task.add_done_callback(self._saving.discard)
        return task

    async def caught_up(self) -> None:
        """Wait for the saves that are under way, but not for ever."""
        if self._saving:
            await asyncio.wait(self._saving, timeout=LONGEST_WAIT)

    async def close(self) -> None:
        await self.caught_up()
        await self._tasks.close()
