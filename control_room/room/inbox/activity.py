"""Tells apart the reasons for which an agent is idle: it asks, it waits, or it has finished."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.model import Activity, AgentSummary, Message
from control_room.model.events import Event, Events, MessageChanged, TurnChanged
from control_room.room.inbox.inbox import Inbox
from control_room.room.inbox.questions import ends_by_asking


class Activities:
    """Follows turns and messages. Each of `waits` returns whom else an agent waits for."""

    def __init__(
        self,
        roster: Roster,
        inbox: Inbox,
        events: Events,
        waits: Iterable[Callable[[str], Iterable[str]]],
    ) -> None:
        self._roster = roster
        self._inbox = inbox
        self._waits = list(waits)
        self._finished: set[str] = set()
        """The agents whose latest turn ended well."""
        self._asked: defaultdict[str, set[str]] = defaultdict(set)
        """The teammates that each agent has asked in its latest turn, and that have not written."""
        events.subscribe(self._follow)

    def describe(self, agent: Agent) -> AgentSummary:
        """Return an agent's summary, with its activity and whom it waits for."""
        if agent.state not in ("idle", "unknown") or agent.plain:
            return agent.summary()
        name = agent.name
        asked = [other for other in sorted(self._asked[name]) if self._roster.find(other)]
        others = [other for waits in self._waits for other in waits(name)]
        waits_for = tuple(dict.fromkeys([*others, *asked]))
        waiting_items = [item for item in self._inbox.urgent() if item.agent == name]
        activity: Activity = agent.state
        if any(item.asks for item in waiting_items):
            activity = "asking"
        elif any(item.kind in ("blocked", "failure") for item in waiting_items):
            activity = "blocked"
        elif agent.state == "idle" and waits_for:
            activity = "waiting"
        elif agent.state == "idle" and name in self._finished:
            activity = "finished"
        return replace(agent.summary(), activity=activity, waits_for=waits_for)

    def _follow(self, event: Event) -> None:
        match event:
            case TurnChanged(turn) if turn.status == "ok":
                self._finished.add(turn.agent)
            case TurnChanged(turn):
                self._finished.discard(turn.agent)
                self._asked.pop(turn.agent, None)
            case MessageChanged(message, True):
                self._take_message(message)

    def _take_message(self, message: Message) -> None:
        if message.to in self._asked:
            self._asked[message.to].discard(message.sender)
        is_between_agents = self._roster.find(message.sender) and self._roster.find(message.to)
        is_plain = not (message.channel or message.deadline or message.status == "failed")
        if is_between_agents and is_plain and ends_by_asking(message.body):
            self._asked[message.sender].add(message.to)
