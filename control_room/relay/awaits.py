"""Tracks the posts whose senders await an answer.

Waiting never stops an agent's mail, so two agents that await each other cannot deadlock. A wait
ends with the first answer that is free to reach the sender: one that is held for review does not
count until it is passed.

An answer counts if it was written in time, even if the room has not read it yet. So the recipients'
outboxes are emptied before a wait times out, and a room that was suspended or stopped at the
deadline first takes a few seconds to read what came meanwhile.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from control_room.base.background import Tasks
from control_room.base.durations import spoken
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.model import WAITING, Message
from control_room.model.events import AwaitsChanged, Events
from control_room.relay.open_messages import OpenMessages
from control_room.store.store import Store

_LOST = ("failed", "dropped")
_LATE_TIMER = 0.25
"""A timer that fires this many seconds late shows that the room was not running."""
_CATCH_UP = 3.0


class NoAnswer(RoomError):
    """The time is up."""


@dataclass(eq=False)
class _Wait:
    sender: str
    timer: asyncio.Task[None]
    questions: dict[str, Message] = field(default_factory=dict)
    """The post's records as they are now, by id."""
    replied: set[str] = field(default_factory=set)
    """Those whose answer is on its way."""
    listener: asyncio.Future[Message] | None = None
    consumes: bool = False


class Awaits:
    def __init__(
        self,
        open_messages: OpenMessages,
        store: Store,
        events: Events,
        tell: Callable[[str, str], None],
        drain_outbox: Callable[[str], Awaitable[None]],
    ) -> None:
        self._open_messages = open_messages
        self._store = store
        self._events = events
        self._tell = tell
        self._drain_outbox = drain_outbox
        self._timers = Tasks()
        self._waits: dict[str, _Wait] = {}
        """By the id of each question."""

    def open(self, post: Iterable[Message], *, instead_of: str | None = None) -> None:
        """Begin to wait, or carry a redirected message's wait over to its new records."""
        questions = {message.id: message for message in post}
        first = next(iter(questions.values()))
        if not first.deadline:
            return
        wait = self._waits.get(instead_of or "")
        if wait is None:
            wait = _Wait(first.sender, self._timers.start(self._expire(first.id, first.deadline)))
        wait.questions |= questions
        self._waits |= dict.fromkeys(questions, wait)
        self._announce(wait.sender)

    def close(self) -> None:
        self._timers.cancel()

    def is_open(self, id: str) -> bool:
        return id in self._waits

    def awaiting(self, name: str) -> tuple[str, ...]:
        """Return the names from which a sender awaits an answer."""
        asked = (wait.questions[id] for id, wait in self._waits.items() if wait.sender == name)
        return tuple(dict.fromkeys(m.to for m in asked if m.status not in _LOST))

    def listen(self, question: Message, *, consume: bool) -> asyncio.Future[Message]:
        """Return a future of the outcome, for a sender that blocks.

        `system` then tells it nothing.

        With `consume` the answer is not delivered as well. Cancelling undoes both.
        """
        listener: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        if wait := self._waits.get(question.id):
            wait.listener, wait.consumes = listener, consume
        else:
            listener.set_exception(RoomError(f"Message {question.id} was not delivered."))
        return listener

    def unanswered(self, name: str) -> list[Message]:
        """Return the questions that `name` has been given and not replied to, oldest first."""
        asked = (wait.questions[id] for id, wait in self._waits.items() if id not in wait.replied)
        return [
            m
            for m in asked
            if m.to == name and m.status not in _LOST and (m.attempts or m.status == "delivered")
        ]

    def question_for(
        self, sender: str, to: str, channel: str | None, thread: str | None
    ) -> Message | None:
        """Return the question that a message would answer, preferring one in its own thread."""
        if not self._waits:
            return None
        fitting = [
            m
            for m in self.unanswered(sender)
            if (m.channel == channel if channel else m.sender == to)
        ]
        return min(fitting, key=lambda m: m.thread != thread, default=None)

    def observe(self, message: Message) -> None:
        """Update the waits for a changed message. Call this with every change."""
        if wait := self._waits.get(message.id):
            wait.questions[message.id] = message
            if all(m.status in _LOST for m in wait.questions.values()):
                why = (message.reason or message.status).rstrip(".")
                self._end(wait, RoomError(f"Message {message.id} was not delivered: {why}."))
            elif message.status in _LOST:
                self._announce(wait.sender)
        if message.reply_to and (wait := self._waits.get(message.reply_to)):
            if message.status in _LOST:
                wait.replied.discard(message.reply_to)
            elif message.status == "held":
                wait.replied.add(message.reply_to)
            else:
                self._answered(wait, wait.questions[message.reply_to], message)

    def _answered(self, wait: _Wait, question: Message, answer: Message) -> None:
        heard = self._end(wait, answer)
        self._open_messages.change([question], status="answered", reason=None, hold=None)
        consumed = heard and (wait.consumes or answer.meta.ack is not None)
        if consumed and answer.to == wait.sender and answer.status == "queued":
            self._open_messages.change([answer], status="delivered", reason=None)

    async def _expire(self, id: str, deadline: float) -> None:
        """End a wait at its deadline. An answer cancels this task."""
        await asyncio.sleep(deadline - time.time())
        if time.time() - deadline > _LATE_TIMER:
            await asyncio.sleep(_CATCH_UP)
        for name in {question.to for question in self._waits[id].questions.values()}:
            # Shielded, since the answer that this finds cancels the wait while it is being sent.
            await asyncio.shield(self._drain_outbox(name))
        self._time_up(id)

    def _time_up(self, id: str) -> None:
        wait = self._waits[id]
        question = [m for m in wait.questions.values() if m.status not in _LOST][-1]
        length = spoken((question.deadline or 0) - wait.questions[id].created)
        who = f"#{question.channel}" if question.channel else question.to
        text = (
            f"No answer from {who} to message {question.id} "
            f'("{excerpt(question.body, 40)}"): the wait timed out after {length}.'
        )
        if question.status in WAITING:
            text += f" It has not been delivered yet ({question.reason or question.status})."
        # A sender in a linked room is told by that room.
        if not self._end(wait, NoAnswer(text)) and not question.meta.origin:
            self._tell(wait.sender, f"{text} A later answer will still reach you.")

    def _end(self, wait: _Wait, outcome: Message | RoomError) -> bool:
        """End a wait, and return whether a listener took the outcome."""
        wait.timer.cancel()
        for id in wait.questions:
            del self._waits[id]
        self._store.end_wait(wait.questions)
        self._announce(wait.sender)
        if wait.listener is None or wait.listener.done():
            return False
        if isinstance(outcome, RoomError):
            wait.listener.set_exception(outcome)
        else:
            wait.listener.set_result(outcome)
        return True

    def _announce(self, name: str) -> None:
        self._events.emit(AwaitsChanged(name, self.awaiting(name)))
