"""Sends the reply, and then the callback, for a turn that a message from outside began.

A callback says whether the reply arrived, so it waits for that. What is owed is stored meanwhile.
"""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec

from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.base.text import clean, excerpt
from control_room.config.secrets import Secrets
from control_room.model import SYSTEM, WAITING, Message, Turn
from control_room.model.events import Event, Events, MessageChanged, TurnChanged
from control_room.model.meta import MessageMeta, OutboundMeta
from control_room.relay.draft import Draft
from control_room.relay.outside import answering
from control_room.relay.relay import MAX_BODY, Relay
from control_room.room.channels.inbound import Inbound
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.mirror import Mirror
from control_room.room.history.turns import TurnHistory
from control_room.store.connection import StoreError
from control_room.store.store import Store
from control_room.transports import callbacks

log = logging.getLogger(__name__)
_FACT = "answers"


class _OwedCallback(msgspec.Struct, frozen=True):
    turn: str
    agent: str
    ok: bool
    asked: str
    reply: str | None


class ChannelReplies:
    def __init__(
        self,
        relay: Relay,
        store: Store,
        turns: TurnHistory,
        index: ChannelIndex,
        inbound: Inbound,
        mirror: Mirror,
        secrets: Secrets,
        lifetime: Lifetime,
        tasks: Tasks,
        drain_outbox: Callable[[str], Awaitable[None]],
    ) -> None:
        self._relay = relay
        self._store = store
        self._turns = turns
        self._index = index
        self._inbound = inbound
        self._mirror = mirror
        self._secrets = secrets
        self._lifetime = lifetime
        self._tasks = tasks
        self._drain_outbox = drain_outbox
        self._owed: list[_OwedCallback] = []
        self._ending: defaultdict[str, set[asyncio.Task[None]]] = defaultdict(set)

    async def open(self, events: Events) -> None:
        """Load whom each agent answers and the callbacks still owed, and start following turns."""
        origins = self._relay.origins
        origins.known = await self._store.fact_as(dict[str, OutboundMeta], "origins", {})
        origins.on_change = lambda: self._store.set_fact("origins", origins.known)
        self._relay.finish_replies = self._finish_replies
        events.subscribe(self._follow)
        self._owed = await self._store.fact_as(list[_OwedCallback], _FACT, [])
        for callback in self._owed:
            self._tasks.start(self._settle(callback))

    def _follow(self, event: Event) -> None:
        if isinstance(event, TurnChanged) and event.turn.status != "working":
            if event.turn.messages and not self._lifetime.stopping:
                ending = self._ending[event.turn.agent]
                ending.add(task := self._tasks.start(self._turn_ended(event.turn)))
                task.add_done_callback(ending.discard)
        elif isinstance(event, MessageChanged) and event.message.status not in WAITING:
            for callback in self._owed:
                if callback.reply == event.message.id:
                    self._tasks.start(self._settle(callback))

    async def _finish_replies(self, name: str) -> None:
        """Send all that an agent had to say to one person, before it hears from the next."""
        if ending := self._ending.get(name):
            await asyncio.wait(ending)
        await self._drain_outbox(name)

    async def _turn_ended(self, turn: Turn) -> None:
        for id in turn.messages:
            asked = await self._store.message(id)
            if asked is None or not asked.meta.inbound or not asked.meta.inbound.person:
                continue
            claim = partial(self._store.claim_source, f"followup:{turn.id}:{id}")
            if not await self._store.retry_until_stored(claim):
                continue  # A turn is announced again when its record is corrected.
            await self._drain_outbox(turn.agent)
            reply, ok = self._relay.origins.reply_to(id), turn.status == "ok"
            if reply is None or not ok:
                reply = await self._send_final_text(turn, asked)
            callback = _OwedCallback(turn.id, turn.agent, ok, id, reply)
            await self._keep([*self._owed, callback])
            self._tasks.start(self._settle(callback))

    async def _send_final_text(self, turn: Turn, asked: Message) -> str | None:
        """Send the turn's final text or failure to the person who asked, and return its id."""
        sender, text = turn.agent, clean(turn.output).strip()[:MAX_BODY]
        assert asked.meta.inbound
        channel = asked.meta.inbound.channel
        if turn.status != "ok":
            # The CLI's words must not get round a review inside a note of ours.
            hidden = self._relay.holds.review(sender, f"#{channel}", channel) or not text
            why = "the turn ended early." if hidden else self._secrets.scrub(text)
            sender, text = SYSTEM, f"{turn.agent} could not finish: {excerpt(why, 240)}"
        if not text:
            return None
        draft = Draft(
            sender, f"#{channel}", text, asked.thread, meta=MessageMeta(outbound=answering(asked))
        )
        try:
            post = await self._store.retry_until_stored(lambda: self._relay.send(draft))
        except RoomError as error:
            self._relay.note(turn.agent, f"Your answer to {asked.sender} is lost. {error}")
            return None
        return post[0].id

    async def _settle(self, callback: _OwedCallback) -> None:
        asked = await self._store.message(callback.asked)
        reply = await self._store.message(callback.reply) if callback.reply else None
        if (reply and reply.status in WAITING) or callback not in self._owed:
            return
        lost = reply if reply and reply.status in ("failed", "dropped") else None
        if lost and callback.ok:
            self._turns.undelivered(callback.turn, lost.reason or lost.status)
        if asked:
            arrived, ok = None if lost else reply, callback.ok and not lost
            await self._store.retry_until_stored(
                lambda: self._call_back(callback, asked, arrived, ok=ok)
            )
        await self._keep([other for other in self._owed if other != callback])

    async def _call_back(
        self, callback: _OwedCallback, asked: Message, reply: Message | None, *, ok: bool
    ) -> None:
        inbound = asked.meta.inbound
        assert inbound
        if (target := callbacks.target(inbound.meta)) is None:
            return
        written = await self._mirror.thread_of(inbound.channel, callback.turn)
        meta = callbacks.metadata(
            inbound.meta,
            ok=ok,
            channel=inbound.channel,
            thread=written or callback.turn,
            message=next(iter(reply.meta.sent or ()), reply.id) if reply and ok else None,
        )
        text, key = callbacks.notice(callback.agent, meta), f"callback:{asked.id}"
        try:
            if target in self._index.runners:
                leaves = MessageMeta(outbound=OutboundMeta(callback=msgspec.to_builtins(meta)))
                await self._relay.send(Draft(SYSTEM, f"#{target}", text, meta=leaves), key)
            else:
                await self._inbound.callback(self._index.known(target), text, meta, key)
        except StoreError:
            raise
        except RoomError as error:
            log.warning("The callback for message %s was dropped: %s", asked.id, error)

    async def _keep(self, owed: list[_OwedCallback]) -> None:
        self._owed = owed
        await asyncio.wait([self._store.set_fact(_FACT, owed)])
