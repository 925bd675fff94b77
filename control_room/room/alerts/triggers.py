"""Decides when to call the person.

The first alert goes at once. Those that follow within `QUIET` seconds go together when it is over,
without any that no longer holds.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from control_room.agents.roster import Roster
from control_room.base.lifetime import Lifetime
from control_room.base.text import excerpt
from control_room.config.alerts import AlertKind
from control_room.config.current import CurrentSettings
from control_room.model import BUDGET
from control_room.model.events import (
    AgentChanged,
    Alert,
    BudgetReached,
    Event,
    Events,
    InboxChanged,
    TurnChanged,
)
from control_room.model.inbox import InboxItem
from control_room.relay.relay import Relay
from control_room.room.alerts.send import AlertSender
from control_room.room.inbox.inbox import Inbox

QUIET = 10.0
SETTLE = 2.0
"""How long an agent must stay idle to have finished, and the team to have stalled."""


class _Call(NamedTuple):
    kind: AlertKind
    agent: str | None
    text: str
    holds: Callable[[], object]
    is_item: bool


class AlertTriggers:
    def __init__(
        self,
        roster: Roster,
        inbox: Inbox,
        relay: Relay,
        settings: CurrentSettings,
        events: Events,
        lifetime: Lifetime,
        sender: AlertSender,
    ) -> None:
        self.attached = False
        self.watched: str | None = None
        """The agent whose pane has the keyboard, in a window that has the focus."""
        self.is_linked: Callable[[], bool] = lambda: False
        """Returns whether another room shows this one's inbox, and so alerts to its items."""
        self._roster = roster
        self._inbox = inbox
        self._relay = relay
        self._settings = settings
        self._events = events
        self._lifetime = lifetime
        self._sender = sender
        self._due: dict[tuple[str, str | None], _Call] = {}
        self._quiet: asyncio.TimerHandle | None = None
        self._settling: asyncio.TimerHandle | None = None
        self._finished: set[str] = set()
        self._stalled_on: set[str] = set()
        self._events.subscribe(self._follow)

    def arrive(self) -> None:
        """Record that someone has attached."""
        self.attached = True

    def leave(self) -> None:
        self.attached, self.watched = False, None

    def _follow(self, event: Event) -> None:
        if self._lifetime.stopping:
            return
        match event:
            case InboxChanged(_, ids):
                for item in filter(None, map(self._inbox.get, ids)):
                    self._call_about(item)
            case AgentChanged(name, "exited", "status 0"):  # Any other exit is in the inbox.
                text = f"{name} exited: status 0"
                self._call("exited", name, text, lambda: self._is(name, "exited"))
            case BudgetReached(_, text):
                self._call("budget", None, text, lambda: any(a.over_budget for a in self._roster))
            case TurnChanged(turn) if turn.ended:
                if turn.agent != self.watched:
                    self._finished.add(turn.agent)
                if self._settling is None:
                    self._settling = asyncio.get_running_loop().call_later(SETTLE, self._settled)

    def _is(self, name: str, state: str) -> bool:
        agent = self._roster.find(name)
        return agent is not None and agent.state == state

    def _call_about(self, item: InboxItem) -> None:
        """Alert to an item, unless it is about a budget, which has an alert of its own."""
        is_about_budget = item.title in (f"needs approval for {BUDGET}", "is over budget")
        if item.stale or (is_about_budget and item.room is None):
            return
        text = item.heading
        if item.kind in ("question", "message"):
            text += f": {excerpt(item.gist or item.text, 120)}"
        kind = _alert_kind(item)
        # Only what shows in an agent's pane is known to someone who watches that pane.
        shows_in_pane = item.in_pane or item.kind in ("request", "question")
        agent = item.agent if shows_in_pane else None
        self._call(kind, agent, text, lambda: self._inbox.get(item.id), about=item.id)

    def _settled(self) -> None:
        self._settling = None
        finished, self._finished = self._finished, set()
        team = [agent for agent in self._roster if not agent.plain]
        waiting = {agent.name for agent in team if self._relay.awaits.awaiting(agent.name)}
        for name in sorted(finished - waiting - {item.agent for item in self._inbox.urgent()}):
            self._call("finished", name, f"{name} has finished", lambda n=name: self._is(n, "idle"))  # type: ignore[misc]
        open_work = waiting | {m.to for m in self._relay.waiting() if not m.quiet}
        if not all(agent.state in ("idle", "exited") for agent in team):
            self._stalled_on = set()
        elif open_work and open_work != self._stalled_on:
            self._stalled_on = open_work
            text = f"Everyone is idle, and work is unanswered: {', '.join(sorted(open_work))}"
            self._call("stalled", None, text, lambda: not any(a.state == "working" for a in team))

    def _call(
        self,
        kind: AlertKind,
        agent: str | None,
        text: str,
        holds: Callable[[], object],
        about: str = "",
    ) -> None:
        if kind in self._settings.value.alerts.on:
            self._due[kind, about or agent] = _Call(kind, agent, text, holds, bool(about))
            if self._quiet is None:
                self._quiet = asyncio.get_running_loop().call_later(0, self._send)

    def _send(self) -> None:
        due, self._due, self._quiet = self._due.values(), {}, None
        calls = [c for c in due if c.holds() and (c.agent is None or c.agent != self.watched)]
        if not calls or self._lifetime.stopping:
            return
        text = "; ".join(call.text for call in calls[:3])
        if len(calls) > 3:
            text += f"; {len(calls) - 3} more"
        alert = Alert(tuple(dict.fromkeys(call.kind for call in calls)), text)
        self._quiet = asyncio.get_running_loop().call_later(QUIET, self._send)
        self._events.emit(alert)
        shown_elsewhere = self.is_linked() and all(call.is_item for call in calls)
        self._sender.send(alert, desktop=not (self.attached or shown_elsewhere))


def _alert_kind(item: InboxItem) -> AlertKind:
    """Return the entry of `alerts.on` that covers an item."""
    if item.kind == "request" or item.id.startswith("pane-"):
        return "approval"
    if item.id.startswith("exit-"):
        return "exited"
    return "loop" if item.kind == "held" and item.title.endswith("loop") else "inbox"
