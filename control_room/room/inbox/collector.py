"""Fills the inbox from the room's messages, turns, requests, agents, transports and tasks."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from control_room.agents.limits import is_out_of_usage
from control_room.agents.profiles import handoff_choices
from control_room.agents.roster import Roster
from control_room.cards.summary import sentence
from control_room.model import OPERATOR, Leftover, Message, TransportStatus, Turn
from control_room.model.events import (
    AgentChanged,
    Event,
    Events,
    InboxChanged,
    LeftoversChanged,
    MessageChanged,
    RequestOpened,
    RequestSettled,
    SettingsChanged,
    TaskChanged,
    TeamChanged,
    TransportChanged,
    TurnChanged,
)
from control_room.model.inbox import InboxItem
from control_room.model.tasks import Task
from control_room.permissions.queue import RequestQueue
from control_room.relay.relay import Relay
from control_room.room.inbox import derived, happenings
from control_room.room.inbox.inbox import Inbox
from control_room.store.store import Store

_SEEN_UNTIL = "inbox seen until"
"""The time of the newest message that has become an item."""
_STUCK_AFTER = 0.8
"""A CLI draws its dialog a moment before its request arrives, and a moment after the answer."""
_REQUEST_EVENTS = (RequestOpened, RequestSettled)


@dataclass
class InboxCollector:
    inbox: Inbox
    roster: Roster
    requests: RequestQueue
    relay: Relay
    store: Store
    events: Events
    leftovers: Callable[[], list[Leftover]]
    transports: Callable[[], list[TransportStatus]]
    stuck_tasks: Callable[[], list[Task]]
    _held: set[str] = field(default_factory=set)
    """The ids of the messages that were held, other than by a pause, at the last look."""
    _open_turns: set[str] = field(default_factory=set)
    """The ids of the turns under way. An ended turn may be announced again, but counts once."""
    _stuck_since: dict[str, float] = field(default_factory=dict)

    async def open(self) -> None:
        """Start following what happens. Call this before any message can be sent."""
        await self._add_missed_messages()
        self.events.subscribe(self._take_event)

    def follow_state(self) -> None:
        """Start listing what is true at present. Call this once the room's parts are open."""
        follow = self.inbox.follow
        follow("requests", self._request_items, _any_of(*_REQUEST_EVENTS))
        follow("agents", self._agent_items, _any_of(AgentChanged, TeamChanged, *_REQUEST_EVENTS))
        follow("held", self._held_items, self._changes_held)
        follow("transports", self._transport_items, _any_of(TransportChanged, SettingsChanged))
        follow("tasks", self._task_items, self._changes_tasks)

    async def _add_missed_messages(self) -> None:
        """Add the messages that a crash kept from the inbox. Any from before it stay out."""
        seen = await self.store.fact(_SEEN_UNTIL)
        if seen is None:
            await self.store.set_fact(_SEEN_UNTIL, time.time())
            return
        for message in await self.store.messages(0, to=OPERATOR, since=seen):
            if message.created > seen:
                self._take_message(message)

    # What happens

    def _take_event(self, event: Event) -> None:
        match event:
            case MessageChanged(message, True):
                self._take_message(message)
            case TurnChanged(turn) if turn.status == "working":
                self._open_turns.add(turn.id)
                self._take_prompt(turn)
            case TurnChanged(turn) if turn.id in self._open_turns:
                self._open_turns.remove(turn.id)
                self._take_ending(turn)
            case InboxChanged(_, ids):
                self._remove_repeats(ids)

    def _take_message(self, message: Message) -> None:
        inbox = self.inbox
        if message.sender == OPERATOR and not (message.channel or message.unverified):
            self._remove(happenings.answered_by(message, inbox.kept_for(message.to)))
        elif message.reply_to or (message.to == OPERATOR and "?" in message.body):
            self._remove(happenings.passed_on_by(message, inbox.kept_for(message.sender)))
        if happenings.is_for_operator(message):
            inbox.add(happenings.message_item(message))
            self.store.set_fact(_SEEN_UNTIL, message.created)

    def _take_prompt(self, turn: Turn) -> None:
        """Settle an agent's questions if the operator has typed a prompt in its pane."""
        agent = self.roster.find(turn.agent)
        if agent and not turn.messages:
            kept = self.inbox.kept_for(turn.agent)
            self._remove([item.id for item in kept if item.asks and item.created < agent.typed_at])

    def _take_ending(self, turn: Turn) -> None:
        agent = self.roster.find(turn.agent)
        # A headless agent's last words and errors go, as messages, to whoever started the turn.
        if agent is None or agent.settings.headless:
            return
        if turn.status == "ok":
            self.inbox.remove(happenings.failure_id(turn.agent))
        elif turn.status == "error" and not is_out_of_usage(turn.output):
            self.inbox.add(happenings.failure_item(turn))
        if question := happenings.question_item(turn, self.inbox.kept_for(turn.agent)):
            self.inbox.add(question)

    def _remove_repeats(self, changed: tuple[str, ...]) -> None:
        """Remove the message that a task is done once its work is listed for review.

        From a linked room, either of the two can come first.
        """
        for item in filter(None, map(self.inbox.get, changed)):
            if item.task and (review := self.inbox.get(f"review-{item.agent}")):
                self._remove(happenings.repeated_by(review, self.inbox.kept_for(review.agent)))

    def _remove(self, ids: list[str]) -> None:
        for id in ids:
            self.inbox.remove(id)

    # What is true

    def _request_items(self) -> list[InboxItem]:
        return [
            derived.request_item(request, "".join(text for text, _ in sentence(request)))
            for request in self.requests.pending()
        ]

    def _agent_items(self) -> list[InboxItem]:
        team = [agent.summary() for agent in self.roster]
        now = time.monotonic()
        since = {a.name: self._stuck_since.get(a.name, now) for a in team if a.waits_in_pane}
        self._stuck_since = since
        just_stuck = {name for name, moment in since.items() if now - moment < _STUCK_AFTER}
        if just_stuck:
            asyncio.get_running_loop().call_later(_STUCK_AFTER, self.inbox.refresh, "agents")
        team = [agent for agent in team if agent.name not in just_stuck]
        return derived.agent_items(team, self.requests.pending(), time.time(), self._other_clis)

    def _other_clis(self, name: str) -> list[str]:
        agent = self.roster[name]
        return handoff_choices(agent.settings, confined=agent.confinement.limits is not None)

    def _held_items(self) -> list[InboxItem]:
        held = [message for message in self.relay.waiting() if _needs_operator(message)]
        self._held = {message.id for message in held}
        return derived.held_items(held) + derived.leftover_items(self.leftovers())

    def _changes_held(self, event: Event) -> bool:
        if isinstance(event, MessageChanged):
            return _needs_operator(event.message) or event.message.id in self._held
        return isinstance(event, LeftoversChanged)

    def _transport_items(self) -> list[InboxItem]:
        return derived.transport_items(self.transports(), time.time())

    def _task_items(self) -> list[InboxItem]:
        """Return the stuck tasks' items. An owner's failed turn says better why it is idle."""
        team = [agent.name for agent in self.roster if not agent.plain]
        failed = {name for name in team if self.inbox.keeps(happenings.failure_id(name))}
        return [
            derived.task_item(task, team, time.time())
            for task in self.stuck_tasks()
            if not (task.problem == "idle" and task.owner in failed)
            and task.origin is None  # The room that gave it lists it.
        ]

    def _changes_tasks(self, event: Event) -> bool:
        if isinstance(event, InboxChanged):
            return any(happenings.failure_id(agent.name) in event.ids for agent in self.roster)
        return isinstance(event, TaskChanged | TeamChanged)


def _needs_operator(message: Message) -> bool:
    return message.hold not in (None, "pause")


def _any_of(*kinds: type[Event]) -> Callable[[Event], bool]:
    return lambda event: isinstance(event, kinds)
