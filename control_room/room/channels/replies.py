"""What is owed when a turn ends that a message from outside began: a reply, then a callback.

A callback says whether the reply arrived, so it waits for that. The debt is stored meanwhile.
"""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, cast

import msgspec

from control_room.base.errors import RoomError
from control_room.base.text import clean, excerpt
from control_room.model import SYSTEM, WAITING, Message, Turn
from control_room.model.events import Event, MessageChanged, TurnChanged
from control_room.relay.draft import Draft
from control_room.relay.outside import answering
from control_room.relay.relay import MAX_BODY
from control_room.room.team.host import AgentHost
from control_room.store.connection import StoreError
from control_room.transports import callbacks

if TYPE_CHECKING:
    from control_room.compose import Room

log = logging.getLogger(__name__)
_FACT = "answers"


class _Debt(msgspec.Struct, frozen=True):
    turn: str
    agent: str
    ok: bool
    asked: str
    reply: str | None


class ChannelReplies:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._debts: list[_Debt] = []
        self._ending: defaultdict[str, set[asyncio.Task[None]]] = defaultdict(set)

    async def open(self) -> None:
        self._debts = await self._room.store.fact_as(list[_Debt], _FACT, [])
        for debt in self._debts:
            self._room.tasks.start(self._pay(debt))

    def follow(self, event: Event) -> None:
        if isinstance(event, TurnChanged) and event.turn.status != "working":
            if event.turn.messages and not self._room.stopping:
                ending = self._ending[event.turn.agent]
                ending.add(task := self._room.tasks.start(self._turn_ended(event.turn)))
                task.add_done_callback(ending.discard)
        elif isinstance(event, MessageChanged) and event.message.status not in WAITING:
            for debt in self._debts:
                if debt.reply == event.message.id:
                    self._room.tasks.start(self._pay(debt))

    async def heard_out(self, name: str) -> None:
        """All that an agent had to say to one person is addressed before it hears from the next."""
        if ending := self._ending.get(name):
            await asyncio.wait(ending)
        await self._drain(name)

    async def _drain(self, name: str) -> None:
        if agent := self._room.team.find(name):
            await cast(AgentHost, agent.host).heard_out()

    async def _turn_ended(self, turn: Turn) -> None:
        room = self._room
        for id in turn.messages:
            asked = await room.store.message(id)
            if asked is None or not asked.meta.get("inbound", {}).get("person"):
                continue
            claim = partial(room.store.claim_source, f"followup:{turn.id}:{id}")
            if not await room.store.insist(claim):
                continue  # A turn is announced again when its record is corrected.
            await self._drain(turn.agent)
            reply, ok = room.relay.origins.reply_to(id), turn.status == "ok"
            if reply is None or not ok:
                reply = await self._speak_for(turn, asked)
            debt = _Debt(turn.id, turn.agent, ok, id, reply)
            await self._keep([*self._debts, debt])
            room.tasks.start(self._pay(debt))

    async def _speak_for(self, turn: Turn, asked: Message) -> str | None:
        """Only the person gets this: the other members were not written to."""
        sender, text = turn.agent, clean(turn.output).strip()[:MAX_BODY]
        channel = asked.meta["inbound"]["channel"]
        if turn.status != "ok":
            # The CLI's words must not get round a review inside a note of ours.
            hidden = self._room.relay.holds.review(sender, f"#{channel}", channel) or not text
            why = "the turn ended early." if hidden else self._room.transports.secrets.scrub(text)
            sender, text = SYSTEM, f"{turn.agent} could not finish: {excerpt(why, 240)}"
        if not text:
            return None
        draft = Draft(
            sender, f"#{channel}", text, asked.thread, meta={"outbound": answering(asked)}
        )
        try:
            post = await self._room.store.insist(lambda: self._room.relay.send(draft))
        except RoomError as error:
            self._room.relay.note(turn.agent, f"Your answer to {asked.sender} is lost. {error}")
            return None
        return post[0].id

    async def _pay(self, debt: _Debt) -> None:
        room = self._room
        asked = await room.store.message(debt.asked)
        reply = await room.store.message(debt.reply) if debt.reply else None
        if (reply and reply.status in WAITING) or debt not in self._debts:
            return
        lost = reply if reply and reply.status in ("failed", "dropped") else None
        if lost and debt.ok:
            room.journal.undelivered(debt.turn, lost.reason or lost.status)
        if asked:
            arrived, ok = None if lost else reply, debt.ok and not lost
            await room.store.insist(lambda: self._call_back(debt, asked, arrived, ok=ok))
        await self._keep([other for other in self._debts if other != debt])

    async def _call_back(
        self, debt: _Debt, asked: Message, reply: Message | None, *, ok: bool
    ) -> None:
        room, inbound = self._room, asked.meta["inbound"]
        if (target := callbacks.target(inbound["meta"])) is None:
            return
        written = await room.transports.mirror.thread_of(inbound["channel"], debt.turn)
        meta = callbacks.metadata(
            inbound["meta"],
            ok=ok,
            channel=inbound["channel"],
            thread=written or debt.turn,
            message=next(iter(reply.meta.get("sent", ())), reply.id) if reply and ok else None,
        )
        text, key = callbacks.notice(debt.agent, meta), f"callback:{asked.id}"
        try:
            if target in room.transports.links:
                leaves = {"outbound": {"callback": msgspec.to_builtins(meta)}}
                await room.relay.send(Draft(SYSTEM, f"#{target}", text, meta=leaves), key)
            else:
                await room.transports.inlet.callback(room.transports.known(target), text, meta, key)
        except StoreError:
            raise
        except RoomError as error:
            log.warning("The callback for message %s was dropped: %s", asked.id, error)

    async def _keep(self, debts: list[_Debt]) -> None:
        self._debts = debts
        await asyncio.wait([self._room.store.set_fact(_FACT, debts)])
