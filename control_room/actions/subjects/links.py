"""Defines the actions that concern linked rooms."""

from __future__ import annotations

from control_room.actions.action import Action, How, Row
from control_room.model.summary import AgentReport


class Reconnect(Action[None]):
    """Try the link to a room now, if it is down."""

    room: str

    def report(self, result: None, how: How) -> str:
        return f"Trying the link to {self.room}."


class ReportAgents(Action[list[AgentReport]]):
    """Return this room's own agents' part of the summary, for a room that links it."""

    seconds: float
    """How far back to go. The two machines' clocks may differ."""
    git_age: float | None


ROWS = (
    Row("reconnect", Reconnect),
    Row("agent_reports", ReportAgents),
)
