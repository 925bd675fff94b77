"""Carries out the MCP tools that send and fetch messages."""

from __future__ import annotations

import asyncio

import msgspec

from control_room.base.durations import seconds
from control_room.base.errors import RoomError, UsageError
from control_room.base.text import excerpt
from control_room.model import Json, Message
from control_room.relay.envelope import LONGEST_BODY
from control_room.relay.relay import Relay
from control_room.room.agent_tools.toolbox import Arguments, User, receipt_for, tool
from control_room.room.clients.claude_sessions import ClaudeSessions
from control_room.room.clients.mailboxes import CLAIM_LASTS, RECEIPT_WAIT, Mailboxes, shown


class Send(Arguments):
    to: str
    text: str
    thread: str | None = None
    wait: str | bool = msgspec.field(default=False, name="await")

    def wait_seconds(self) -> float | None:
        """Return how long to wait: None for not at all, and 0 for the room's default."""
        if isinstance(self.wait, bool) or not self.wait:
            return 0 if self.wait else None
        if self.wait.strip().isdigit():  # Elsewhere that is milliseconds, which no model means.
            raise UsageError(f"await needs a unit, such as {self.wait.strip()}s.")
        try:
            return seconds(self.wait)
        except ValueError as error:
            raise UsageError(f"await: {error}") from None


class Done(Arguments):
    id: str


class MessageTools:
    """Sends a caller's messages, and lets it fetch, claim and confirm its own."""

    def __init__(self, relay: Relay, mailboxes: Mailboxes, claude_sessions: ClaudeSessions) -> None:
        self._relay = relay
        self._mailboxes = mailboxes
        self._claude_sessions = claude_sessions

    @tool("send", Send)
    async def send(self, args: Send, user: User) -> object:
        wait = args.wait_seconds()
        post = await self._relay.send(user.draft(args.to, args.text, args.thread, wait))
        return receipt_for(post) if wait is None else await self._await_answer(user, post[0])

    @tool("inbox")
    async def inbox(self, args: Arguments, user: User) -> object:
        # A Claude Code session may have ignored what was pushed to it, so that is included.
        waiting = self._claude_sessions.unconfirmed(user.name) + self._unread(user)
        space = LONGEST_BODY
        batch: list[Message] = []
        for message in waiting:
            space -= len(message.body) + 200
            if batch and space < 0:
                break
            batch.append(message)
        await self._take(user, batch)
        return {"messages": [shown(m) for m in batch], "more": len(waiting) - len(batch)}

    @tool("pending")
    async def pending(self, args: Arguments, user: User) -> object:
        waiting = self._mailboxes.claimed(user.name) + self._unread(user)
        return [
            {"id": m.id, "from": m.sender, "begins": excerpt(m.body, 100)}
            | {"status": "pending" if m.status == "queued" else "in-flight"}
            for m in waiting
        ]

    @tool("next-message")
    async def next_message(self, args: Arguments, user: User) -> object:
        first = self._unread(user)[:1]
        await self._mailboxes.claim(first, CLAIM_LASTS, f"claimed by {user.name}")
        return {"message": shown(first[0]) if first else None}

    @tool("done", Done)
    async def done(self, args: Done, user: User) -> object:
        if not self._mailboxes.settle(user.name, [args.id]):
            raise _not_claimed(args.id)
        return f"Message {args.id} is handled."

    def give_back(self, user: User, id: str) -> None:
        """Put a message that the caller has claimed back in its queue."""
        claimed = [m for m in self._mailboxes.claimed(user.name) if m.id == id]
        if not claimed:
            raise _not_claimed(id)
        self._mailboxes.give_back(claimed)

    def _unread(self, user: User) -> list[Message]:
        """List what may be fetched. In a pane, a message meant for its own turn must be awaited."""
        found = self._mailboxes.unread(user.name)
        return [m for m in found if user.outside or m.deadline or not m.alone]

    async def _take(self, user: User, messages: list[Message]) -> None:
        user.carries.extend(message.id for message in messages)
        await self._mailboxes.claim(messages, RECEIPT_WAIT, f"{user.name} is fetching it")

    async def _await_answer(self, user: User, question: Message) -> Json:
        """Wait for an answer. If the caller gives up, it comes as an ordinary message."""
        answer = self._relay.awaits.listen(question, consume=user.name in self._claude_sessions)
        # Two callers that each block on the other would sit out their timeouts.
        awaited = asyncio.create_task(
            self._mailboxes.wait_for(user.name, lambda m: bool(m.deadline))
        )
        try:
            await asyncio.wait([answer, awaited], return_when=asyncio.FIRST_COMPLETED)
        finally:
            awaited.cancel()
            answer.cancel()
        if answer.cancelled():
            note = (
                f"Sent, and not answered yet. {awaited.result().sender} is waiting for you, "
                "so call inbox. Your own answer will come as a message."
            )
            return {"id": question.id, "status": "waiting", "note": note}
        await self._take(
            user, [m for m in self._mailboxes.unread(user.name) if m.id == answer.result().id]
        )
        return {"id": question.id, "status": "answered", "answer": shown(answer.result())}


def _not_claimed(id: str) -> RoomError:
    return RoomError(f"You hold no message {excerpt(id)!r}. The tool `pending` lists yours.")
