"""The control socket's operations on messages."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Literal

from control_room.base.errors import RoomError, UsageError
from control_room.model import OPERATOR, Leftover
from control_room.model.events import Event, TeamChanged
from control_room.relay.draft import Draft
from control_room.room.operator import export
from control_room.server.control.operations import Call, Operation
from control_room.server.control.spooling import Spooled, spool_list, spool_text
from control_room.store import listings

_MOST_UNREAD_EVENTS = 50_000


class Send(Operation):
    for_operator = False
    to: str
    text: str
    thread: str | None = None

    async def run(self, call: Call) -> object:
        post = await call.room.relay.send(self.draft(call))
        first = post[0]
        ids = [message.id for message in post]
        return {"id": first.id, "status": first.status, "reason": first.reason, "ids": ids}

    def draft(self, call: Call, wait: float | None = None) -> Draft:
        sender = OPERATOR if call.caller.is_operator else call.agent.name
        return Draft(sender, self.to, self.text, self.thread, wait)


class Await(Send):
    """If the client hangs up, the answer comes as an ordinary message."""

    waits = True
    seconds: float = 0

    async def run(self, call: Call) -> object:
        relay = call.room.relay
        post = await relay.send(self.draft(call, self.seconds))
        answer = await relay.awaits.listen(post[0], consume=True)
        await call.room.store.caught_up()
        who = answer.sender
        return {"id": answer.reply_to, "status": "answered", "answer": answer.body, "from": who}


async def _spool_messages(call: Call, limit: int, words: Sequence[str] = ()) -> Spooled:
    """Return the latest messages that hold the words. One that waits has its present reason."""
    waiting = {message.id: message for message in call.operator.waiting()}
    return await call.room.store.read(
        lambda db: spool_list(waiting.get(m.id, m) for m in listings.messages(db, limit, words))
    )


class Messages(Operation):
    for_operator = False
    limit: int = 50

    async def run(self, call: Call) -> object:
        return await _spool_messages(call, self.limit)


class Search(Operation):
    for_operator = False
    text: str
    limit: int = 50

    async def run(self, call: Call) -> object:
        if not self.text.split():
            raise RoomError("Give a word to search for.")
        return await _spool_messages(call, self.limit, self.text.split())


class Export(Operation):
    for_operator = False
    thread: str

    async def run(self, call: Call) -> object:
        return await export.as_markdown(call.room, self.thread, spool_text)


class Message(Operation):
    action: Literal["pass", "edit", "redirect", "drop", "resend"]
    id: str
    value: str | None = None
    """The text, the recipient or the reason."""

    async def run(self, call: Call) -> object:
        operator = call.operator
        match self.action:
            case "pass":
                return await operator.pass_message(self.id)
            case "drop":
                return await operator.drop_message(self.id, self.value)
            case "resend":
                return await operator.resend_message(self.id, self.value)
            case _ if self.value is None:
                raise UsageError(f"`message {self.action}` needs a value after the id.")
            case "edit":
                return await operator.edit_message(self.id, self.value)
            case "redirect":
                return await operator.redirect_message(self.id, self.value)


class Pause(Operation):
    agent: str | None = None

    async def run(self, call: Call) -> object:
        await call.operator.pause(self.agent)
        return {"paused": call.operator.paused()}


class Resume(Operation):
    agent: str | None = None

    async def run(self, call: Call) -> object:
        await call.operator.resume(self.agent)
        return {"paused": call.operator.paused()}


class Continue(Operation):
    discard: bool = False

    async def run(self, call: Call) -> object:
        operator = call.operator
        loops = operator.loops()
        unfinished = operator.leftovers() + [
            Leftover(kind="message", id=m.id, agent=m.to, text=m.body, created=m.created)
            for m in loops
        ]
        if self.discard:
            for message in loops:
                await operator.drop_message(message.id, "it was part of a loop")
            await operator.discard_leftovers()
        else:
            await operator.continue_loops()
            await operator.continue_leftovers()
        return unfinished


class Events(Operation):
    """The first line names the team, and shows that nothing will be missed from there on."""

    for_operator = False
    waits = True

    async def run(self, call: Call) -> object:
        unread: asyncio.Queue[Event | None] = asyncio.Queue()

        def take(event: Event) -> None:
            behind = unread.qsize() >= _MOST_UNREAD_EVENTS
            unread.put_nowait(None if behind else event)
            if behind:
                unsubscribe()

        unsubscribe = call.operator.subscribe(take)
        try:
            await call.stream(TeamChanged(tuple(agent.name for agent in call.room.roster)))
            while event := await unread.get():
                await call.stream(event)
        finally:
            unsubscribe()
        raise RoomError(f"The reader fell {_MOST_UNREAD_EVENTS:,} events behind. Start it again.")
