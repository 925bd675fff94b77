"""Decides which messages go to a linked room next. No I/O.

A message is marked `delivering` on disk before it is first sent, and stays so until the other room
reports its outcome. Each new connection sends all such messages again, in order. The other room
stores one at a time and knows a repeat by its id, so any cut leaves it with the start of the queue.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from control_room.model import Message

MOST_UNREPORTED = 32
"""How many messages may be on their way at once, so that neither room's memory fills."""


@dataclass
class Greeting:
    """Tells when both rooms have started over, so that no frame from before is acted on.

    Two rooms that link each other have a connection each way, and one may end while the other
    lasts. So a room takes a new token with each connection, and the other says it back.
    """

    own: str
    theirs: str | None = None
    is_answered: bool = False

    def hear(self, token: str, heard: str | None) -> bool:
        """Take the other room's half, and return whether to start over and greet it again.

        An old greeting on one connection can come after a newer one on the other.
        """
        is_new, self.theirs, self.is_answered = token != self.theirs, token, heard == self.own
        return is_new or not self.is_answered


@dataclass
class Step:
    """Holds what to do next with the mail for one room."""

    send: list[Message] = field(default_factory=list)
    give_up: list[Message] = field(default_factory=list)
    """Those that were handed to another room, which had this one's name."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each of the others waits, by id."""


def reasons_while_down(room: str, waiting: Sequence[Message]) -> dict[str, str]:
    """Return why each message waits while there is no connection, by id."""
    down = f"the link to {room} is down"
    reasons = {"queued": down, "delivering": f"{down}, and it may be there already"}
    return {m.id: reasons[m.status] for m in waiting if m.status in reasons}


def reason_when_unlinked(room: str, message: Message) -> str:
    doubt = ". It had been handed over, so it may have been read" if message.attempts else ""
    return f"{room} is no longer linked under that name{doubt}"


class Exchange:
    """Tracks what has been sent on one connection. `waiting` is the room's mail, oldest first."""

    def __init__(self, room: str, room_id: str, *, carries_tasks: bool = True) -> None:
        self._room = room
        self._carries_tasks = carries_tasks
        """A room takes a task only while this one's own link to it is up."""
        self._room_id = room_id
        self._open: set[str] = set()
        self._unreported: set[str] = set()

    def plan(self, waiting: Sequence[Message], queue_limit: int) -> Step:
        step = Step()
        handed = [m for m in waiting if m.status == "delivering"]
        step.give_up = [m for m in handed if m.meta.handed_to != self._room_id]
        if step.give_up:
            return step
        load = Counter(m.to.casefold() for m in handed)
        repeats = [m for m in handed if m.id not in self._open]
        behind_task: set[str] = set()
        for message in (*repeats, *(m for m in waiting if m.status == "queued")):
            is_new, to = message.status == "queued", message.to.casefold()
            if to in behind_task or (message.meta.about_task and not self._carries_tasks):
                behind_task.add(to)
                step.reasons[message.id] = f"the link to {self._room} is down"
            elif is_new and load[to] >= queue_limit:
                step.reasons[message.id] = f"the queue of {message.to} is full (relay.queue_limit)"
            elif len(step.send) + len(self._unreported) >= MOST_UNREPORTED:
                step.reasons[message.id] = f"behind earlier messages to {self._room}"
            else:
                load[to] += is_new
                step.send.append(message)
        return step

    def sent(self, id: str) -> None:
        self._open.add(id)
        self._unreported.add(id)

    def reported(self, id: str, *, final: bool) -> None:
        self._unreported.discard(id)
        if final:
            self._open.discard(id)

    def take_withdrawn(self, waiting: Sequence[Message]) -> set[str]:
        """Return and forget the sent messages that have ended here with no report."""
        withdrawn = self._open - {message.id for message in waiting}
        self._open -= withdrawn
        self._unreported -= withdrawn  # The handover of a task that has changed gets no report.
        return withdrawn
