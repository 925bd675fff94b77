"""Picks up what the last room left: waiting messages, and turns that were cut off.

Recent messages go out. Old ones, and the cut-off turns, wait for the operator, since a team that
sets to work on yesterday's orders unasked is a surprise.
"""

from __future__ import annotations

import time

from msgspec.structs import replace

from control_room.agents.roster import Roster
from control_room.model import Leftover, Message, Turn
from control_room.model.events import Events, LeftoversChanged, TurnChanged
from control_room.relay.relay import Relay
from control_room.relay.steering import Steering
from control_room.room.budgets.tracker import BudgetTracker
from control_room.room.history.turns import TurnHistory
from control_room.store.store import Store

STALE_AFTER = 2 * 3600
STALE = "left from before the room stopped"
CUT_OFF = "The room stopped during this turn."


class Recovery:
    def __init__(
        self,
        roster: Roster,
        relay: Relay,
        steering: Steering,
        store: Store,
        turns: TurnHistory,
        budgets: BudgetTracker,
        events: Events,
    ) -> None:
        self._roster = roster
        self._relay = relay
        self._steering = steering
        self._store = store
        self._turns = turns
        self._budgets = budgets
        self._events = events
        self._cut_off_turns: list[Turn] = []

    async def restore(self, *, fresh: bool) -> None:
        self._cut_off_turns = [self._cut_off(turn) for turn in await self._store.close_unfinished()]
        if fresh:
            for agent in self._roster:
                self._turns.clear_session(agent.name)
        await self._turns.caught_up()
        if fresh:
            self._close_turns()
        relay, changed, orphans = self._relay, [], []
        for message in await self._store.waiting_messages():
            name = relay.directory.find(message.to)
            if name is None or not relay.reaches(name):
                orphans.append(message)
                continue
            # A linked room may have what it was handed, and is asked once the link is up.
            if message.status != "held" and not (message.attempts and message.meta.handed_to):
                message = replace(message, status="queued", reason=None)
                old = fresh or time.time() - message.created > STALE_AFTER
                if old and not message.quiet and self._roster.find(name):
                    message = replace(message, status="held", hold="stale", reason=STALE)
                elif message.attempts and relay.holds.pause(message):
                    message = relay.holds.apply(message, reviewed=True)
            changed.append(replace(message, to=name))
        await relay.open_messages.save(changed)
        await relay.resume_waits()
        for message in orphans:
            doubt = ", and may have read it" if message.attempts and message.meta.handed_to else ""
            relay.fail([message], f"{message.to} is no longer in the team{doubt}")
        for name in {message.to for message in changed}:
            relay.wake(name)

    def leftovers(self) -> list[Leftover]:
        turns = [
            Leftover(kind="turn", id=t.id, agent=t.agent, text=t.input, created=t.started)
            for t in self._cut_off_turns
        ]
        return turns + [
            Leftover(kind="message", id=m.id, agent=m.to, text=m.body, created=m.created)
            for m in self._messages()
        ]

    async def carry_on(self) -> None:
        relay = self._relay
        for turn in self._close_turns():
            if self._roster.find(turn.agent):
                # The whole prompt is repeated, since the model may never have read it.
                await relay.tell(
                    turn.agent,
                    "The room stopped while you were working on this: "
                    f"{turn.input}\nCheck what is already done, then carry on.",
                )
        await self._steering.release("stale")
        self._events.emit(LeftoversChanged(0))

    async def discard(self) -> None:
        self._close_turns()
        await self._relay.open_messages.change(
            self._messages(), status="dropped", hold=None, reason="discarded by the operator"
        )
        self._events.emit(LeftoversChanged(0))

    def _messages(self) -> list[Message]:
        return self._steering.held("stale")

    def _cut_off(self, turn: Turn) -> Turn:
        """Record an unfinished turn as cut off, once, however long the operator takes over it."""
        if turn.status == "working":
            agent = self._roster.find(turn.agent)
            if agent and turn.mode == "single-threaded":
                turn = replace(turn, session=agent.session)
            turn = replace(turn, status="cut off", output=CUT_OFF, ended=time.time())
            self._turns.record(turn, self._budgets.meter(turn.agent).take)
        return turn

    def _close_turns(self) -> list[Turn]:
        turns, self._cut_off_turns = self._cut_off_turns, []
        for turn in turns:
            closed = replace(turn, status="error")
            self._store.save_turn(closed)
            self._events.emit(TurnChanged(closed))
        return turns
