"""Defines what happens in a room, as typed events that every view follows."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field

from control_room.model import (
    Client,
    Decision,
    Json,
    Message,
    Request,
    State,
    TransportStatus,
    Turn,
)
from control_room.model.links import Peer
from control_room.model.tasks import Task
from control_room.model.turns import ThreadRecord

log = logging.getLogger(__name__)


class Event(Struct, frozen=True):
    """The base class of all events. In JSON, the field `type` names the kind."""


class TeamChanged(Event, frozen=True, tag="team"):
    """An agent joined or left."""

    agents: tuple[str, ...]


class AgentChanged(Event, frozen=True, tag="agent"):
    name: str
    state: State
    detail: str


class MessageChanged(Event, frozen=True, tag="message"):
    """A message was stored (`new`), or its status or reason changed."""

    message: Message
    new: bool = False


class PauseChanged(Event, frozen=True, tag="pause"):
    paused: tuple[str, ...]
    """The agents whose traffic is held; `*` stands for all."""


class LoopHeld(Event, frozen=True, tag="loop"):
    """A chain of messages grew too long, and this one waits for the operator."""

    message: Message


class AwaitsChanged(Event, frozen=True, tag="awaiting"):
    name: str
    awaiting: tuple[str, ...]
    """Whose answers it waits for."""


class QueueChanged(Event, frozen=True, tag="backpressure"):
    """A recipient's queue refused a message, or has since fallen to half of the limit."""

    name: str
    queue_length: int
    accept: bool


class ClientsChanged(Event, frozen=True, tag="clients"):
    clients: tuple[Client, ...]


class TransportChanged(Event, frozen=True, tag="transport"):
    status: TransportStatus


class RelayCommand(Event, frozen=True, tag="relay_command", omit_defaults=True):
    """An agent asked for something, in a file or inline.

    This event and the next two are also sent by agent-relay's relay-pty.
    """

    kind: str
    sender: str = field(name="from")
    to: str
    body: str
    raw: str
    thread: str | None = None
    sync: Json | None = None
    spawn_name: str | None = None
    spawn_cli: str | None = None
    spawn_task: str | None = None
    release_name: str | None = None


class ContinuityCommand(Event, frozen=True, tag="continuity"):
    action: str
    content: str
    agent: str


class StaleOutboxFile(Event, frozen=True, tag="stale_outbox_file"):
    file: str
    path: str
    age_seconds: int
    agent: str


class RequestOpened(Event, frozen=True, tag="request"):
    request: Request


class RequestSettled(Event, frozen=True, tag="decision"):
    request: Request
    decision: Decision


class InboxChanged(Event, frozen=True, tag="inbox"):
    """Items of the operator's inbox came, changed or went."""

    count: int
    """How many items it has."""
    ids: tuple[str, ...]


class RulesChanged(Event, frozen=True, tag="rules"):
    """A rule was kept or revoked."""


class SettingsChanged(Event, frozen=True, tag="settings"):
    """The room's files were reloaded."""


class TurnChanged(Event, frozen=True, tag="turn"):
    turn: Turn


class CheckpointsChanged(Event, frozen=True, tag="checkpoints"):
    """A turn of this agent was saved, undone or brought back."""

    agent: str


class TurnEvent(Event, frozen=True, tag="turn_event"):
    """A step of a headless turn. Its `kind` is init, text, tool, tool_result, done or error."""

    agent: str
    channel: str
    data: Json


class ThreadWritten(Event, frozen=True, tag="thread"):
    """The store has this write, and a channel's transport may keep it too."""

    record: ThreadRecord


class SessionCleared(Event, frozen=True, tag="session_cleared"):
    """The operator had an agent forget its conversation."""

    name: str


class TaskChanged(Event, frozen=True, tag="task"):
    """A task was added to the board, or changed."""

    task: Task


class BranchChanged(Event, frozen=True, tag="branch"):
    """An agent's check has started, ended or gone stale, or its merge has moved on."""

    agent: str


class CheckPrinted(Event, frozen=True, tag="check_output"):
    """A check of an agent's work has more output."""

    agent: str


class SpendingChanged(Event, frozen=True, tag="spending"):
    """An account or a budget has changed."""


class BudgetReached(Event, frozen=True, tag="budget"):
    agent: str | None
    text: str


class Alert(Event, frozen=True, tag="alert"):
    """The person should be called."""

    kinds: tuple[str, ...]
    text: str


class NeighboursChanged(Event, frozen=True, tag="rooms"):
    """Another room has started or stopped, or its count of requests has changed."""


class LinkChanged(Event, frozen=True, tag="link"):
    """The link with another room came up, went down, or has another reason to be down."""

    room: Peer


class LinkedAgentsChanged(Event, frozen=True, tag="linked_agents"):
    """A linked room's agents, their states or their figures have changed."""

    room: str


class LeftoversChanged(Event, frozen=True, tag="leftovers"):
    count: int


class Notice(Event, frozen=True, tag="notice"):
    """Something that the operator should read."""

    text: str
    severity: Literal["information", "warning", "error"] = "information"


class Events:
    """Hands each event to every listener, at once and in order."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], object]] = []

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Add a listener, which must not block. Call the result to remove it."""
        self._listeners = [*self._listeners, listener]

        def unsubscribe() -> None:
            self._listeners = [other for other in self._listeners if other is not listener]

        return unsubscribe

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            try:
                listener(event)
            except Exception:
                # A broken view must not undo what the room has just done.
                log.exception("A listener failed on %s", type(event).__name__)
