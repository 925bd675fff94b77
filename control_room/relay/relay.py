"""Accepts messages, and sees that each is delivered, waits with a reason, or is reported failed."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from control_room.base.background import Tasks, Warn
from control_room.base.text import clean, excerpt
from control_room.config.settings import Settings
from control_room.model import GENERAL, OPERATOR, SYSTEM, WAITING, Message, Turn
from control_room.model.events import Events, LoopHeld, Notice
from control_room.relay import envelope
from control_room.relay.awaits import Awaits
from control_room.relay.delivery_loop import DeliveryLoop, Recipient
from control_room.relay.directory import Directory, Route, Undeliverable, bare, inbound_queue_name
from control_room.relay.draft import Draft
from control_room.relay.feed import Feed
from control_room.relay.holds import Holds
from control_room.relay.hops import HopCounter
from control_room.relay.ids import Ids
from control_room.relay.notices import NoticeBuilder
from control_room.relay.open_messages import OpenMessages
from control_room.relay.outside import InboundQueue, Origins, OutboundQueue
from control_room.relay.queues import QueueFull, Queues
from control_room.relay.rate_limit import RateLimit, RateLimitExceeded
from control_room.relay.records import RecordBuilder
from control_room.store.connection import StoreError
from control_room.store.store import Store

MAX_BODY = 1 << 20
Deliverer = DeliveryLoop | Feed | OutboundQueue | InboundQueue


class Relay:
    """Stores each post, queues its records for their recipients, and records the outcomes."""

    def __init__(
        self,
        store: Store,
        events: Events,
        settings: Settings,
        warn: Warn,
        drain_outbox: Callable[[str], Awaitable[None]],
    ) -> None:
        self.settings = settings
        self.directory = Directory(settings.channels)
        self.open_messages = OpenMessages(store, events, self._changed)
        self.holds = Holds(settings.relay)
        self.hop_counter = HopCounter()
        self.awaits = Awaits(self.open_messages, store, events, self.note, drain_outbox)
        self.drain_outbox = drain_outbox
        self.ids = Ids(store)
        self.origins = Origins()
        self.finish_replies: Callable[[str], Awaitable[None]] | None = None
        """Waits until all that an agent has written so far has been sent."""
        self._store = store
        self._events = events
        self._warn = warn
        self._deliverers: dict[str, Deliverer] = {}
        self._records = RecordBuilder(
            self.directory,
            self.ids,
            self.hop_counter,
            self.holds,
            self.awaits,
            self.origins,
            lambda: self.settings,
            self.is_typed_into,
        )
        self._notices = NoticeBuilder(self._records, self.directory, self.reaches)
        self._queues = Queues(self.open_messages, events)
        self._rate_limit = RateLimit()
        self._answered_system: set[str] = set()
        self._tasks = Tasks()

    async def open(self) -> None:
        await self.ids.open()
        self.holds.paused = set(await self._store.fact("paused", []))

    def use_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.holds.settings = settings.relay
        for channel in settings.channels:
            self.directory.channels.setdefault(channel, [])

    async def resume_waits(self) -> None:
        """Wait again for the answers that were awaited when the room last stopped."""
        for _, post in groupby(await self._store.awaited_messages(), lambda m: m.post):
            records = list(post)
            self.awaits.open(records)
            self.awaits.observe(records[0])

    async def close(self) -> None:
        self.awaits.close()
        for deliverer in self._deliverers.values():
            deliverer.close()
        await self._tasks.close()

    # Recipients

    def add(self, recipient: Recipient, channels: Iterable[str]) -> None:
        """Register a pane's agent, and start delivering its mail."""
        self.directory.add(recipient.name, channels)
        self._set_deliverer(recipient.name, DeliveryLoop(recipient, self, self._tasks, self._warn))

    def add_feed(self, name: str, absent: str = "is not connected") -> Feed:
        """Keep mail for a name, and pass it on whenever the feed is connected."""
        self.directory.add_feed(name)
        feed = Feed(name, self, absent)
        self._set_deliverer(name, feed)
        return feed

    def add_outbound_queue(self, channel: str, wake: Callable[[], None]) -> None:
        """Give each later post to the channel a record for its transport as well."""
        self.directory.channels.setdefault(channel, [])
        self.directory.transport_queues.add(f"#{channel}")
        self._set_deliverer(f"#{channel}", OutboundQueue(wake))

    def remove_outbound_queue(self, channel: str) -> None:
        name = f"#{channel}"
        self.directory.transport_queues.remove(name)
        self._deliverers.pop(name).close()
        self.fail(self.open_messages.waiting(name), f"{name} no longer has a transport")
        used = self.directory.channels[channel] or self.open_messages.waiting(
            inbound_queue_name(channel)
        )
        if not used and channel not in (GENERAL, *self.settings.channels):
            del self.directory.channels[channel]

    def add_inbound_queue(self, channel: str) -> None:
        """Keep the channel's messages from outside while it has no member."""
        self.directory.transport_queues.add(inbound_queue_name(channel))
        queue = InboundQueue(
            channel, self.directory, self.open_messages, self.ids, self.holds, self.wake
        )
        self._set_deliverer(inbound_queue_name(channel), queue)

    def add_link_queue(self, room: str, wake: Callable[[], None]) -> None:
        """Call `wake` for the mail to any name in a room that is in `directory.linked`."""
        self._set_deliverer(f"@{room}", OutboundQueue(wake))

    def _key(self, name: str) -> str:
        """Return what a name's deliverer and its rate go by. A linked room's names share them."""
        team = self.directory.team_of(name)
        return f"@{team.room}" if team else name

    def _set_deliverer(self, name: str, deliverer: Deliverer) -> None:
        if earlier := self._deliverers.get(name):
            earlier.close()
        self._deliverers[name] = deliverer

    def remove(self, name: str, why: str = "has left the room") -> None:
        self.directory.remove(name)
        self.hop_counter.end_chain_of(name)
        if name in self._deliverers:
            self._deliverers.pop(name).close()
        self.fail(self.open_messages.waiting(name), f"{name} {why}")

    def reaches(self, name: str) -> bool:
        """Return whether a name can be given messages."""
        return self._key(name) in self._deliverers or name == OPERATOR

    def is_typed_into(self, name: str) -> bool:
        return isinstance(self._deliverers.get(name), DeliveryLoop)

    def wake(self, name: str) -> None:
        if deliverer := self._deliverers.get(self._key(name)):
            deliverer.wake()

    def waiting(self) -> list[Message]:
        return self.open_messages.waiting()

    # Sending

    async def send(
        self, draft: Draft, source: str | None = None, *, instead_of: str | None = None
    ) -> list[Message]:
        """Store a post and start it on its way. Raises RoomError if it cannot be accepted.

        A `source` is acted on once, ever: given again, it stores nothing and returns no records.
        """
        records = self._address(replace(draft, body=checked_body(draft.body)))
        return await self._store_first(records, source, instead_of)

    async def send_or_bounce(self, draft: Draft) -> Undeliverable | None:
        """Send a message in an agent's name, or bounce it. Waits for a failed disk."""
        try:
            await self._store.retry_until_stored(lambda: self.send(draft))
        except Undeliverable as error:
            await self._store.retry_until_stored(partial(self.bounce, draft, error))
            return error
        return None

    def forward(self, draft: Draft) -> list[Message]:
        """Send a draft unchanged, without waiting for the disk, for a sender with no receipt."""
        records = self._address(draft)
        if draft.sender != SYSTEM and not draft.meta.copy_of:
            self._check_store(records[0])
        for post in (records, *([notice] for notice in self._notices.for_failures(records))):
            self._gather(post)
        return records

    def _check_store(self, message: Message) -> None:
        try:
            self._store.check()
        except StoreError as error:
            for notice in self._notices.for_failures(
                [replace(message, status="failed", reason=str(error))]
            ):
                self._gather([notice])
            raise

    def _gather(self, post: list[Message]) -> None:
        self._store.gather(post, new=True)
        self._enter(post)

    async def bounce(self, draft: Draft, error: Undeliverable, source: str | None = None) -> None:
        """Keep a refused message in the history, and tell its sender why."""
        route = Route((self.directory.find(draft.to) or excerpt(draft.to, 64),))
        (record,) = self._records.records(
            replace(draft, body=draft.body[:MAX_BODY], wait=None), route
        )
        failed = replace(record, status="failed", reason=str(error), hold=None, reply_to=None)
        if isinstance(error, RateLimitExceeded) and not error.first:
            failed = replace(failed, meta=replace(failed.meta, no_notice=True))
        elif bare(draft.to).casefold() == SYSTEM:
            # Said once only: a program that answers every message would never stop.
            if draft.sender in self._answered_system:
                failed = replace(failed, meta=replace(failed.meta, no_notice=True))
            self._answered_system.add(draft.sender)
        await self._store_first([failed], source)

    async def tell(
        self,
        name: str,
        text: str,
        *,
        source: str | None = None,
        thread: str | None = None,
        priority: int = 0,
    ) -> None:
        """Send a note from the room. The operator gets it if that name cannot."""
        draft = self._notices.draft(name, text)
        draft = replace(draft, thread=thread, priority=priority)
        await self._store_first(self._records.records(draft, Route((draft.to,))), source)

    def note(self, name: str, text: str, thread: str | None = None) -> None:
        """Send a note from the room, without waiting for the disk."""
        self.forward(replace(self._notices.draft(name, text), thread=thread))

    def prepare(self, draft: Draft) -> Message:
        """Return a direct message's record, for a caller that stores it with a write of its own.

        The caller then passes it to `send_stored`. No limit on queues or rates refuses it.
        """
        return self._records.records(draft, Route((draft.to,)))[0]

    def send_stored(self, message: Message) -> None:
        """Start a message from `prepare` on its way."""
        self._enter([message])

    # Outcomes

    async def finish_replies_before(self, name: str, batch: Sequence[Message]) -> None:
        """Send an agent's pending replies if the batch holds a message from outside.

        Such a message changes where the agent's replies go.
        """
        if self.finish_replies and any(message.meta.inbound for message in batch):
            await self.finish_replies(name)

    def record_handover(self, name: str, batch: Sequence[Message]) -> None:
        """Note that a recipient was handed a batch, for its hop count and its replies' address."""
        self.hop_counter.record_handover(name, batch)
        self.origins.record_handover(name, batch)

    def awaiting_receipt(
        self, name: str, labels: Iterable[str], by: Callable[[Message], str] = envelope.label
    ) -> list[Message]:
        """Return the messages so labelled that were handed to a recipient and have no receipt."""
        seen = set(labels)
        return [m for m in self.open_messages.waiting(name) if m.attempts and by(m) in seen]

    def receipt(self, name: str, taken: Sequence[Message], turn: Turn | None = None) -> None:
        """Record that a recipient took these messages, and the turn that they began or joined."""
        if taken or turn:
            self.open_messages.deliver(taken, turn)
            self.wake(name)

    def fail(self, messages: Sequence[Message], reason: str) -> None:
        """Record messages as failed, and tell their senders why."""
        self.abandon([replace(m, status="failed", reason=reason, hold=None) for m in messages])

    def abandon(self, lost: Sequence[Message]) -> None:
        """Record messages as failed or dropped. Their senders are told in the same commit."""
        self.open_messages.gather(lost)
        for notice in self._notices.for_failures(lost):
            self._gather([notice])

    # The way in

    def _address(self, draft: Draft) -> list[Message]:
        """Return a draft's records. One full queue fails its record; all full refuse the post."""
        if not draft.reviewed:
            sender = self._key(draft.sender)
            self._rate_limit.count(sender, self.settings.relay.max_rate, time.monotonic())
        route = self._records.route(draft)
        limit = self.settings.relay.queue_limit
        # A linked room has a share of each queue to itself, which its intake counts.
        limited = () if draft.reviewed or draft.reply_to or draft.meta.origin else route.recipients
        full = [name for name in limited if self._queues.refuses(name, limit)]
        if len(full) == len(route.recipients):
            raise QueueFull(full, limit)
        return [
            replace(m, status="failed", hold=None, reason=str(QueueFull([m.to], limit)))
            if m.to in full and not m.quiet
            else m
            for m in self._records.records(draft, route)
        ]

    async def _store_first(
        self, records: list[Message], source: str | None, instead_of: str | None = None
    ) -> list[Message]:
        notices = [[notice] for notice in self._notices.for_failures(records)]

        def stored(write: asyncio.Future[bool]) -> None:
            self._queues.storing.subtract(message.to for message in records)
            if not write.exception() and write.result():
                self._enter(records, instead_of)
                for notice in notices:
                    self._enter(notice)

        self._queues.storing.update(message.to for message in records)
        write = self._store.add_posts([records, *notices], source)
        # Once stored it must go on its way, even if whoever sent it has stopped waiting.
        write.add_done_callback(stored)
        return (
            [self.open_messages.get(m.id) or m for m in records]
            if await asyncio.shield(write)
            else []
        )

    def _enter(self, post: list[Message], instead_of: str | None = None) -> None:
        if post[0].deadline:
            self.awaits.open(post, instead_of=instead_of)
        self.origins.posted(post)
        for message in post:
            self.open_messages.enter(message, new=True)
            if message.status in WAITING and not self.reaches(message.to):
                self.fail([message], f"{message.to} has left the room")
            elif (again := self.holds.reconsider(message)) is not message:
                # A pause began or ended while it was being stored.
                self.open_messages.gather([again])
            self.wake(message.to)
        if looping := next((message for message in post if message.hold == "loop"), None):
            self._report_loop(looping)

    def _report_loop(self, message: Message) -> None:
        self._events.emit(LoopHeld(message))
        held = {m.post for m in self.waiting() if m.hold == "loop" and m.chain == message.chain}
        if len(held) == 1:
            text = f"Held a message from {message.sender} to {message.to}: {message.reason}."
            self._events.emit(Notice(text, "warning"))

    def _changed(self, message: Message) -> None:
        self.awaits.observe(message)
        self._queues.changed(message.to, self.settings.relay.queue_limit)


def checked_body(text: str) -> str:
    """Return a message's cleaned text. Raises Undeliverable if it is empty or too long."""
    body = clean(text).strip()
    if not body:
        raise Undeliverable("The message is empty. Give it some text.")
    if len(body) > MAX_BODY:
        raise Undeliverable("The message is over 1 MB. Save it as a file and send the path.")
    return body
