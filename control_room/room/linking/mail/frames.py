"""Defines what two rooms say to each other about mail and tasks. Names are without `@ROOM`.

The limits here are checked when a frame is decoded, so no room can send more than they allow.
"""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta

from control_room.model.linked_teams import Member, MemberName
from control_room.relay.relay import MAX_BODY
from control_room.room.linking.frames import Frame

MOST_MEMBERS = 1000
LONGEST_REASON = 400
MOST_COMMITS = 200

Id = Annotated[str, Meta(pattern=r"\A\w{1,16}\Z")]
Line = Annotated[str, Meta(max_length=LONGEST_REASON)]
TaskKey = Annotated[str, Meta(max_length=300)]
"""Names one task of the near room together with its owner."""


class Team(Frame, frozen=True, tag="mail_team"):
    """Says who can be sent mail. Each room sends it first, and again after a change."""

    token: Id
    heard: Id | None
    """With `token`, the two halves of a `Greeting`."""
    members: Annotated[tuple[Member, ...], Meta(max_length=MOST_MEMBERS)]
    queue_limit: Annotated[int, Meta(ge=1)]
    """How many of the other room's messages may wait for one of them."""


class Mail(Frame, frozen=True, kw_only=True, omit_defaults=True, tag="mail"):
    """Holds one message. It is sent again on each new connection, until its outcome is reported."""

    id: Id
    sender: MemberName
    to: MemberName
    body: Annotated[str, Meta(max_length=MAX_BODY)]
    thread: Line | None = None
    wait: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """For how many more seconds an answer is awaited. The two clocks need not agree."""
    answers: Id | None = None
    """The awaited message that it answers, by its id in the room that gets this."""
    unverified: bool = False
    expects_reply: bool = True
    place: tuple[Id, Annotated[int, Meta(ge=1, le=1 << 30)]] | None = None
    """Its chain and hop count."""
    task: TaskKey | None = None
    """The task that it hands over. The body's first line is then the title."""


class Report(Frame, frozen=True, omit_defaults=True, tag="mail_report"):
    """Says how a message stands. It is sent only once that is on disk."""

    id: Id
    status: Literal["waiting", "delivered", "failed"]
    reason: Line = ""


class Outstanding(Frame, frozen=True, tag="mail_outstanding"):
    """Lists all that a room has handed over and still wants. Whatever is left out is withdrawn."""

    messages: tuple[Id, ...]
    tasks: dict[TaskKey, Id]
    """The latest message that handed each over."""


class TaskReport(Frame, frozen=True, kw_only=True, omit_defaults=True, tag="task_report"):
    """Says how a task stands on the far room's board."""

    handover: Id
    """The latest message that handed it over."""
    status: Literal["open", "idle", "blocked", "done", "dropped"]
    text: Annotated[str, Meta(max_length=MAX_BODY)] = ""
    """Its result, or the reason that it does not go on."""
    has_branch: bool = False
    commits: Annotated[tuple[Line, ...], Meta(max_length=MOST_COMMITS)] = ()
