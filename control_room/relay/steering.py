"""Pauses, edits, drops and redirects messages for the operator.

An id is a message's or a post's.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import EVERYONE, Hold, Message
from control_room.model.events import Events, PauseChanged
from control_room.relay.draft import Draft
from control_room.relay.relay import Relay, checked_body
from control_room.store.store import Store


class Steering:
    def __init__(self, relay: Relay, store: Store, events: Events) -> None:
        self._relay = relay
        self._open_messages = relay.open_messages
        self._holds = relay.holds
        self._store = store
        self._events = events

    # Many at once

    def paused(self) -> tuple[str, ...]:
        return tuple(sorted(self._holds.paused))

    def linked_address(self, name: str) -> str | None:
        """Return `NAME@ROOM` as messages spell it, or None if no linked room has that agent."""
        addresses = self._relay.directory.linked_addresses()
        return next((found for found in addresses if found.casefold() == name.casefold()), None)

    async def pause(self, name: str = EVERYONE) -> None:
        await self._set_paused(self._holds.paused | {name})

    async def resume(self, name: str = EVERYONE) -> None:
        if name != EVERYONE and EVERYONE in self._holds.paused:
            raise RoomError("All traffic is paused. `control-room resume` with no name ends that.")
        await self._set_paused(set() if name == EVERYONE else self._holds.paused - {name})

    async def _set_paused(self, paused: set[str]) -> None:
        began = paused > self._holds.paused
        self._holds.paused = paused
        write = self._store.set_fact("paused", self.paused())
        self._events.emit(PauseChanged(self.paused()))
        touched = [
            m
            for m in self._open_messages.waiting()
            if m.hold == "pause" or (began and m.status == "queued")
        ]
        await self._save([self._holds.apply(m, reviewed=True) for m in touched])
        await write

    def held(self, hold: Hold) -> list[Message]:
        return [message for message in self._open_messages.waiting() if message.hold == hold]

    async def release(self, hold: Hold) -> list[Message]:
        """Lift one kind of hold. A pause, or a review that has not happened, still applies."""
        freed = [self._with_hops_reset(message) for message in self.held(hold)]
        return await self._save([self._holds.apply(m, reviewed=hold != "loop") for m in freed])

    # One at a time

    async def let_pass(self, id: str) -> list[Message]:
        """Send a held message, past any pause. A quiet one now wakes its recipient."""
        found = [self._with_hops_reset(m) for m in await self._unsent(id, "passed")]
        return await self._save(
            [replace(m, status="queued", hold=None, reason=None, quiet=False) for m in found]
        )

    async def edit(self, id: str, text: str) -> list[Message]:
        body = checked_body(text)
        return await self._save(
            [
                m if m.body == body else replace(m, body=body, original=m.original or m.body)
                for m in await self._unsent(id, "edited")
            ]
        )

    async def drop(self, id: str, reason: str | None = None) -> list[Message]:
        found = await self._waiting(id, "dropped")
        why = f": {excerpt(reason, 500)}" if reason else ""
        if any(message.attempts for message in found):
            why += " (it had been handed over, so it may have been read)"
        text = f"dropped by the operator{why}"
        dropped = [replace(m, status="dropped", hold=None, reason=text) for m in found]
        self._relay.abandon(dropped)
        for message in dropped:
            self._relay.wake(message.to)
        await self._store.caught_up()
        return dropped

    async def redirect(self, id: str, to: str) -> list[Message]:
        """Send it to someone else instead. The first record stays, as dropped."""
        found = await self._unsent(id, "redirected")
        # Held meanwhile, so that it cannot reach both.
        self._open_messages.change(found, status="held", hold="review", reason="being redirected")
        try:
            post = await self._send_again(found[0], to)
        except RoomError:
            await self._save(found)
            raise
        why = f"redirected to {excerpt(to)} as {post[0].id}"
        await self._open_messages.change(found, status="dropped", hold=None, reason=why)
        return post

    async def resend(self, id: str, to: str | None = None) -> list[Message]:
        """Send a failed or dropped message again, under a new id."""
        message = await self._stored(id)
        if message.status not in ("failed", "dropped"):
            raise RoomError(
                f"Message {id} is {message.status}. Only a failed or dropped one can be resent."
            )
        origin = message.meta.origin and replace(message.meta.origin, id="")
        again = replace(message, meta=replace(message.meta, origin=origin))
        post = await self._send_again(again, to or message.to)
        await self._open_messages.change(
            [message], reason=f"{message.reason} (resent as {post[0].id})"
        )
        return post

    async def _send_again(self, message: Message, to: str) -> list[Message]:
        wait = None
        if message.deadline and self._relay.awaits.is_open(message.id):
            wait = message.deadline - message.created
        self._relay.hop_counter.end_chain_of(message.sender)
        draft = Draft(
            message.sender,
            to,
            message.body,
            message.thread,
            wait,
            priority=message.priority,
            alone=message.alone,
            unverified=message.unverified,
            reviewed=True,
            meta=replace(message.meta, edited=True) if message.original else message.meta,
        )
        return await self._relay.send(draft, instead_of=message.id)

    def _with_hops_reset(self, message: Message) -> Message:
        if message.chain:
            self._relay.hop_counter.end(message.chain)
        return replace(message, hops=0)

    async def _save(self, messages: Sequence[Message]) -> list[Message]:
        write = self._open_messages.save(messages)
        for name in {message.to for message in messages}:
            self._relay.wake(name)
        current = [self._open_messages.get(message.id) or message for message in messages]
        await write
        return current

    async def _unsent(self, id: str, verb: str) -> list[Message]:
        found = [m for m in await self._waiting(id, verb) if m.status != "delivering"]
        if not found:
            raise RoomError(f"Message {id} has been handed over, so it cannot be {verb} any more.")
        return found

    async def _waiting(self, id: str, verb: str) -> list[Message]:
        if found := [m for m in self._open_messages.waiting() if id in (m.id, m.post)]:
            return found
        status = (await self._stored(id)).status
        advice = ""
        if status in ("failed", "dropped"):
            advice = " `control-room message resend` sends it again."
        raise RoomError(f"Message {id} is already {status}, so it cannot be {verb}.{advice}")

    async def _stored(self, id: str) -> Message:
        if message := await self._store.message(id):
            return message
        raise RoomError(f"There is no message {excerpt(id)}. `control-room messages` lists them.")
