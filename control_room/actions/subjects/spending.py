"""Defines the actions on spending and budgets."""

from __future__ import annotations

from control_room.actions.action import Action, Row
from control_room.model.spending import Account, TaskCost, Unit


class ListSpending(Action[list[Account]]):
    """List what the room has spent, and then what each agent has."""

    wait: bool = True
    """Whether to wait for list prices that are being looked up."""


class ListTaskCosts(Action[list[TaskCost]]):
    """List what was spent on each task, the one that was worked on last first."""

    limit: int = 0
    wait: bool = True
    """Whether to wait for list prices that are being looked up."""


class SetBudget(Action[list[Account]]):
    """Set the budget of the room, or of one agent."""

    limits: dict[Unit, float]
    agent: str | None = None


ROWS = (
    Row("spending", ListSpending, panes=True, cli="spending"),
    Row("task_costs", ListTaskCosts, panes=True),
    Row("budget", SetBudget, cli="budget"),
)
