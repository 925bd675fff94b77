"""Picks up what the last room left: waiting messages, and turns that were cut off.

Recent messages go out. Old ones, and the cut-off turns, wait for the operator, since a team that
sets to work on yesterday's orders unasked is a surprise.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from control_room.events import LeftoversChanged, TurnChanged
from control_room.model import Leftover, Message, Turn
from control_room.text import excerpt

if TYPE_CHECKING:
    from control_room.room.room import Room

STALE_AFTER = 2 * 3600
STALE = "hours old, from before the room stopped"


class Recovery:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._turns: list[Turn] = []

    async def restore(self, *, fresh: bool) -> None:
        room = self._room
        self._turns = await room.store.close_unfinished()
        if fresh:
            self._close_turns()
        changed, orphans = [], []
        for message in await room.store.waiting_messages():
            agent = room.team.find(message.to)
            if agent is None or agent.plain:
                orphans.append(message)
            elif message.status == "held":
                room.relay.ledger.enter(message)
            else:
                stale = fresh or time.time() - message.created > STALE_AFTER
                status, reason = ("held", STALE) if stale else ("queued", None)
                changed.append(replace(message, to=agent.name, status=status, reason=reason))
                room.relay.ledger.enter(changed[-1])
        await room.relay.ledger.save(changed)
        for message in orphans:
            room.relay.fail([message], f"{message.to} is no longer in the team")
        for agent in room.team:
            room.relay.poke(agent.name)

    def leftovers(self) -> list[Leftover]:
        turns = [
            Leftover(kind="turn", id=t.id, agent=t.agent, text=t.input, created=t.started)
            for t in self._turns
        ]
        return turns + [
            Leftover(kind="message", id=m.id, agent=m.to, text=m.body, created=m.created)
            for m in self._messages()
        ]

    async def carry_on(self) -> None:
        relay = self._room.relay
        for turn in self._close_turns():
            if self._room.team.find(turn.agent):
                await relay.tell(
                    turn.agent,
                    "The room stopped while you were working on this: "
                    f"{excerpt(turn.input, 2000)}\nCheck what is already done, then carry on.",
                )
        messages = self._messages()
        await relay.ledger.change(messages, status="queued", reason=None)
        for name in {message.to for message in messages}:
            relay.poke(name)
        self._room.events.emit(LeftoversChanged(0))

    async def discard(self) -> None:
        self._close_turns()
        await self._room.relay.ledger.change(
            self._messages(), status="dropped", reason="discarded by the operator"
        )
        self._room.events.emit(LeftoversChanged(0))

    def _messages(self) -> list[Message]:
        return [m for m in self._room.relay.waiting() if m.status == "held" and m.reason == STALE]

    def _close_turns(self) -> list[Turn]:
        turns, self._turns = self._turns, []
        for turn in turns:
            closed = replace(
                turn, status="interrupted", output="The room stopped during this turn."
            )
            self._room.store.unawaited(self._room.store.save_turn(closed))
            self._room.events.emit(TurnChanged(closed))
        return turns
