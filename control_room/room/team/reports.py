"""Tells a spawner when its child exits, fails, is released, or finishes without a word."""

from __future__ import annotations

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.base.lifetime import Lifetime
from control_room.base.text import excerpt
from control_room.model import Turn
from control_room.model.events import Event, Events, MessageChanged
from control_room.relay.relay import Relay


class SpawnerReports:
    def __init__(self, roster: Roster, relay: Relay, events: Events, lifetime: Lifetime) -> None:
        self._roster = roster
        self._relay = relay
        self._lifetime = lifetime
        self.requested: set[str] = set()
        """The names, in lower case, whose spawn is still under way."""
        self._awaiting_report: dict[str, bool] = {}
        """Children that have not written to their spawners, and whether each began its task."""
        self._task_ids: dict[str, str] = {}
        events.subscribe(self._follow)

    def expect_report(self, child: Agent, task: str) -> None:
        """Note that a child was sent the message `task`, and owes its spawner a word."""
        self._awaiting_report[child.name], self._task_ids[child.name] = False, task

    def turn_ended(self, child: Agent, turn: Turn) -> None:
        """Tell the spawner if a child ended its task without a word. Empty its outbox first."""
        if child.name not in self._awaiting_report:
            return
        self._awaiting_report[child.name] |= self._task_ids[child.name] in turn.messages
        relay = self._relay
        if not self._awaiting_report[child.name] or relay.awaits.awaiting(child.name):
            return
        if turn.status in ("ok", "error"):
            del self._awaiting_report[child.name]
            what = "finished its task without reporting" if turn.status == "ok" else "failed"
            text = f"{child.name} {what}."
            # Its words must not get round a review inside a note of ours.
            if turn.output and not relay.holds.review(child.name, child.spawner or ""):
                text += (
                    f' Its last words, which are not the room\'s: "{excerpt(turn.output, 4000)}"'
                )
            self._tell_spawner(child, text)

    def exited(self, child: Agent) -> None:
        if child.name.casefold() not in self.requested:  # Else the outcome says it.
            self._tell_spawner(child, f"{child.name} has exited ({child.detail}).")

    def released(self, child: Agent, by: str) -> None:
        self._awaiting_report.pop(child.name, None)
        self._task_ids.pop(child.name, None)
        if by != child.spawner:
            how = "released itself" if by == child.name else f"was released by {by}"
            self._tell_spawner(child, f"{child.name} {how}.")

    def _tell_spawner(self, child: Agent, text: str) -> None:
        if (
            child.spawner
            and self._relay.directory.find(child.spawner)
            and not self._lifetime.stopping
        ):
            self._relay.note(child.spawner, text)

    def _follow(self, event: Event) -> None:
        if self._awaiting_report and isinstance(event, MessageChanged) and event.new:
            child = self._roster.find(event.message.sender)
            if child and child.spawner == event.message.to and not event.message.unverified:
                self._awaiting_report.pop(child.name, None)
