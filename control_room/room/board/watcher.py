"""Keeps the board in step with the room: messages that arrive, owners that leave or go idle."""

from __future__ import annotations

import time
from collections.abc import Callable

from control_room.agents.roster import Roster
from control_room.base.background import Tasks, Wakeup, Warn
from control_room.base.lifetime import Lifetime
from control_room.model import SYSTEM, Turn
from control_room.model.events import Event, Events, TurnChanged
from control_room.model.tasks import Task
from control_room.relay.relay import Relay
from control_room.room.board import decisions
from control_room.room.board.board import Board
from control_room.room.board.change import Change
from control_room.store.store import Store

IDLE_AFTER = 3.0
"""Seconds for which an owner must be idle, so that its last messages have been read."""


class BoardWatcher:
    """Follows the room's events for the board.

    `waits_for_operator` says whether an agent is idle because the operator owes it an answer.
    """

    def __init__(
        self,
        board: Board,
        roster: Roster,
        relay: Relay,
        store: Store,
        events: Events,
        lifetime: Lifetime,
        waits_for_operator: Callable[[str], bool],
    ) -> None:
        self._board = board
        self._graph = board.graph
        self._roster = roster
        self._relay = relay
        self._store = store
        self._events = events
        self._lifetime = lifetime
        self._waits_for_operator = waits_for_operator
        self._wakeup = Wakeup()
        self._idle_since: dict[str, float] = {}
        """By the id of the task."""
        self._last_turns: dict[str, Turn] = {}

    def start(self, tasks: Tasks, warn: Warn) -> None:
        """Start to follow the room. Call this once the team and its waiting mail are restored."""
        self._events.subscribe(self._follow)
        tasks.supervise("The task board", self._run, warn)

    def _follow(self, event: Event) -> None:
        if isinstance(event, TurnChanged):
            self._last_turns[event.turn.agent] = event.turn
            if task := self._graph.current(event.turn.agent):
                self._idle_since.pop(task.id, None)
        if self._graph.count_open():
            self._wakeup.wake()

    async def _run(self) -> None:
        while not self._lifetime.stopping:
            await self._store.retry_until_stored(lambda: self._board.change(SYSTEM, self._review))
            due = min(self._idle_since.values(), default=None)
            await self._wakeup.wait(None if due is None else due + IDLE_AFTER - time.monotonic())

    def _review(self, change: Change) -> None:
        """Remind or report the owners that have been idle for long enough."""
        now, before = time.monotonic(), self._idle_since
        self._idle_since = {}
        for task in self._graph.all_in_hand():
            agent = self._roster.find(task.owner or "")
            if agent is None or task.status != "doing":
                continue
            if task.problem:
                if agent.state == "working":
                    decisions.owner_working(change, task)
            elif agent.state == "idle" and not self._has_reason_to_wait(agent.name, task):
                since = before.get(task.id, now)
                if now - since < IDLE_AFTER:
                    self._idle_since[task.id] = since
                else:
                    turn = self._last_turns.get(agent.name)
                    interrupted = turn is not None and turn.status == "interrupted"
                    decisions.owner_idle(change, task, interrupted=interrupted)

    def _has_reason_to_wait(self, owner: str, task: Task) -> bool:
        """Return whether an owner has mail coming, awaits an answer, or has passed work on.

        Only work that was added after its own task counts, so two owners cannot excuse each other.
        """
        if self._relay.open_messages.load(owner) or self._relay.awaits.awaiting(owner):
            return True
        passed_on = any(
            other.added_by == owner and int(other.id) > int(task.id)
            for other in self._graph.all_in_hand()
        )
        return passed_on or self._waits_for_operator(owner)
