"""Hands out mail to those who fetch it with a tool.

A fetched message is claimed: it is `delivering` until its reader says that it has it. A claim that
is given back, runs out or is cut off by a restart makes the message `queued` again. In a pane the
delivery loop also repeats it, once the turn has ended with no receipt.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from control_room.base.background import Wakeup
from control_room.model import Json, Message
from control_room.model.events import Event, Events, MessageChanged
from control_room.relay.envelope import origin_remark
from control_room.relay.relay import Relay
from control_room.store.connection import StoreError

CLAIM_LASTS = 15 * 60.0
RECEIPT_WAIT = 10.0
"""For a reader that gives its receipt as soon as it has passed the message on."""


class _Claim(NamedTuple):
    attempt: int
    lapse: asyncio.TimerHandle


class Mailboxes:
    def __init__(self, relay: Relay, events: Events) -> None:
        self._relay = relay
        self._events = events
        self._claims: dict[str, _Claim] = {}
        events.subscribe(self._follow)

    def unread(self, name: str) -> list[Message]:
        """Return a reader's queued messages in delivery order, without the held ones."""
        queued = (m for m in self._relay.open_messages.waiting(name) if m.status == "queued")
        return sorted(queued, key=lambda message: message.priority)

    def claimed(self, name: str) -> list[Message]:
        return [m for m in self._relay.open_messages.waiting(name) if m.id in self._claims]

    async def wait_for(self, name: str, wanted: Callable[[Message], bool]) -> Message:
        """Return the first unread message that is wanted, waiting for one if need be."""
        wakeup = Wakeup()

        def follow(event: Event) -> None:
            if isinstance(event, MessageChanged) and event.message.to == name:
                wakeup.wake()

        unsubscribe = self._events.subscribe(follow)
        try:
            while not (found := next(filter(wanted, self.unread(name)), None)):
                await wakeup.wait()
        finally:
            unsubscribe()
        return found

    async def claim(self, messages: Sequence[Message], seconds: float, reason: str) -> None:
        """Mark messages as fetched. This takes effect at once, so no two readers get the same."""
        if not messages:
            return
        loop = asyncio.get_running_loop()
        taken = [
            replace(m, status="delivering", reason=reason, attempts=m.attempts + 1)
            for m in messages
        ]
        for message in taken:
            self._end(message.id)
            lapse = loop.call_later(seconds, self.give_back, [message])
            self._claims[message.id] = _Claim(message.attempts, lapse)
        try:
            await asyncio.shield(self._relay.open_messages.save(taken))
        except StoreError:  # The reader gets nothing, so this was no attempt.
            open_messages = self._relay.open_messages
            open_messages.save(
                [m for m, t in zip(messages, taken, strict=True) if open_messages.get(m.id) == t]
            )
            raise
        await self._relay.finish_replies_before(taken[0].to, taken)
        self._relay.record_handover(taken[0].to, taken)

    def settle(self, name: str, ids: Iterable[str]) -> list[Message]:
        """Mark messages as delivered. A receipt that comes after the claim ran out still counts."""
        taken = self._relay.awaiting_receipt(name, ids, by=lambda message: message.id)
        self._relay.receipt(name, taken)
        return taken

    def give_back(self, messages: Iterable[Message]) -> None:
        relay = self._relay
        for id in [message.id for message in messages]:
            if id in self._claims and (message := relay.open_messages.get(id)):
                relay.open_messages.save([relay.holds.apply(message, reviewed=True)])
                relay.wake(message.to)

    def _follow(self, event: Event) -> None:
        """End a claim when its message changes in any other way, such as by a drop or a repeat."""
        if isinstance(event, MessageChanged) and (claim := self._claims.get(event.message.id)):
            message = event.message
            if message.status != "delivering" or message.attempts != claim.attempt:
                self._end(message.id)

    def close(self) -> None:
        for id in list(self._claims):
            self._end(id)

    def _end(self, id: str) -> None:
        if claim := self._claims.pop(id, None):
            claim.lapse.cancel()


def shown(message: Message) -> Json:
    """Return a message as a tool gives it. Pass the record from before it was claimed."""
    marks = {
        "channel": message.channel and f"#{message.channel}",
        "thread": message.thread,
        "files": message.meta.files or message.meta.attachments,
        "unverified": message.unverified,
        "about_sender": origin_remark(message),
        "edited_by_operator": message.original is not None,
        "awaits_your_answer": message.deadline is not None,
        "repeated": message.attempts > 0,
    }
    fields = {"id": message.id, "from": message.sender, "text": message.body}
    backend = message.meta.chat_details
    chat = {key: value for key, value in backend.items() if key not in fields | marks}
    return fields | chat | {key: value for key, value in marks.items() if value}
