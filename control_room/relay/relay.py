"""Accepts messages, and sees that each is delivered, waits with a reason, or is reported failed."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Iterable, Sequence

from control_room.errors import RoomError
from control_room.events import Events
from control_room.model import OPERATOR, SYSTEM, Message, Status, new_id
from control_room.relay.courier import Courier, Recipient
from control_room.relay.directory import Directory, Route, Undeliverable
from control_room.relay.ledger import Ledger
from control_room.store.store import Store
from control_room.tasks import Tasks
from control_room.text import clean, excerpt

MAX_BODY = 1 << 20


class Relay:
    def __init__(self, store: Store, events: Events) -> None:
        self.directory = Directory()
        self.ledger = Ledger(store, events)
        self._store = store
        self._couriers: dict[str, tuple[Courier, asyncio.Task[None]]] = {}
        self._tasks = Tasks()

    def add(self, recipient: Recipient, channels: Iterable[str]) -> None:
        self.directory.add(recipient.name, channels)
        courier = Courier(recipient, self.ledger, self.fail)
        self._couriers[recipient.name] = courier, self._tasks.start(courier.run())

    def remove(self, name: str) -> None:
        self.directory.remove(name)
        if name in self._couriers:
            self._couriers.pop(name)[1].cancel()
        self.fail(self.ledger.waiting(name), f"{name} has left the room")

    def poke(self, name: str) -> None:
        if name in self._couriers:
            self._couriers[name][0].poke()

    async def close(self) -> None:
        await self._tasks.close()

    def waiting(self) -> list[Message]:
        return self.ledger.waiting()

    async def send(
        self,
        sender: str,
        to: str,
        body: str,
        *,
        thread: str | None = None,
        source: str | None = None,
    ) -> list[Message]:
        """Store a post and start it on its way. Raises RoomError if it cannot be accepted.

        A `source` is acted on once, ever: given again, it stores nothing and returns no records.
        """
        body = clean(body).strip()
        if not body:
            raise Undeliverable("The message is empty. Give it some text.")
        if len(body) > MAX_BODY:
            raise Undeliverable("The message is over 1 MB. Save it as a file and send the path.")
        route = self.directory.route(sender, to)
        return await self._post(sender, route, body, thread, source)

    async def accept(
        self, sender: str, to: str, body: str, *, thread: str | None, source: str
    ) -> None:
        """Like `send`, for a sender that is not waiting: a refusal reaches it as a message."""
        try:
            await self.send(sender, to, body, thread=thread, source=source)
        except Undeliverable as error:
            route = Route((excerpt(to, 64),))
            post = await self._post(sender, route, body, thread, source, "failed", str(error))
            if post:
                await self._report(post[0], str(error))

    async def tell(self, name: str, text: str, *, source: str | None = None) -> None:
        """Send a note from the room. The operator gets it if that name cannot."""
        if name not in self._couriers and name != OPERATOR:
            name, text = OPERATOR, f"For {name}, which cannot be given messages: {text}"
        await self._post(SYSTEM, Route((name,)), clean(text), None, source)

    def receipt(self, name: str, ids: Iterable[str]) -> list[Message]:
        """A recipient took these messages. Returns those that had been handed to it."""
        taken = [m for id in ids if (m := self.ledger.get(id)) and m.to == name and m.attempts]
        if taken:
            self.ledger.change(taken, status="delivered", reason=None)
            self.poke(name)
        return taken

    def fail(self, messages: Sequence[Message], reason: str) -> None:
        self.ledger.change(messages, status="failed", reason=reason)
        for message in messages:
            if message.sender != SYSTEM:
                self._tasks.start(self._report(message, f"{reason}."))

    async def _report(self, message: Message, why: str) -> None:
        what = f'Your message {message.id} to {message.to} ("{excerpt(message.body, 40)}")'
        await self.tell(message.sender, f"{what} was not delivered. {why}")

    async def _post(
        self,
        sender: str,
        route: Route,
        body: str,
        thread: str | None,
        source: str | None,
        status: Status = "queued",
        reason: str | None = None,
    ) -> list[Message]:
        post, now = new_id() + new_id(), time.time()
        records = [
            Message(
                id=new_id(),
                post=post,
                sender=sender,
                to=name,
                channel=route.channel,
                thread=_tidy_thread(thread),
                body=body,
                status="delivered" if name == OPERATOR and status == "queued" else status,
                reason=reason,
                created=now,
            )
            for name in route.recipients
        ]
        write = self._store.add_post(records, source)
        # Once stored it must go on its way, even if whoever sent it has stopped waiting.
        write.add_done_callback(self._stored)
        stored = await asyncio.shield(write)
        return [self.ledger.get(message.id) or message for message in stored]

    def _stored(self, write: asyncio.Future[list[Message]]) -> None:
        if isinstance(write.exception(), RoomError):
            return
        for message in write.result():
            self.ledger.enter(message, new=True)
            if message.status == "queued" and message.to not in self._couriers:
                self.fail([message], f"{message.to} has left the room")
            self.poke(message.to)


def _tidy_thread(thread: str | None) -> str | None:
    """A thread's name goes inside brackets on the header line."""
    return excerpt(re.sub(r"[\[\]]", "", thread or ""), 100) or None
