"""Defines the actions on spending and budgets."""

from __future__ import annotations

from control_room.actions.action import Action, Row
from control_room.model.spending import Account, Unit


class ListSpending(Action[list[Account]]):
    """List what the room has spent, and then what each agent has."""


class SetBudget(Action[list[Account]]):
    """Set the budget of the room, or of one agent."""

    limits: dict[Unit, float]
    agent: str | None = None


ROWS = (
    Row("spending", ListSpending, panes=True, cli="spending"),
    Row("budget", SetBudget, cli="budget"),
)
