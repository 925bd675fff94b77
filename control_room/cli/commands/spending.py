"""Defines the commands that show spending and set budgets."""

from __future__ import annotations

from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.cli import completion
from control_room.cli.group import command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, print_table


@command()
@click.option("--tasks", is_flag=True, help="Show what each task cost instead.")
@json_option
def spending(tasks: bool, as_json: bool) -> None:
    """Show the tokens that the room and each agent have used, and their cost at list prices."""
    if tasks:
        _print_tasks(room().call("task_costs"), as_json)
    else:
        _print_accounts(room().call("spending"), as_json)


@command()
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--dollars", type=click.FloatRange(0, 1e6), help="The limit, at list prices.")
@click.option("--tokens", type=click.IntRange(0, 10**15), help="The limit, in tokens of all kinds.")
@json_option
def budget(name: str | None, dollars: float | None, tokens: int | None, as_json: bool) -> None:
    """Set the budget of the room, or of one agent."""
    limits = {unit: n for unit, n in (("dollars", dollars), ("tokens", tokens)) if n is not None}
    if not limits:
        raise UsageError("Give --dollars or --tokens. `control-room spending` shows the budgets.")
    _print_accounts(room().call("budget", agent=name, limits=limits), as_json)


def _print_accounts(found: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    import msgspec

    from control_room.model.spending import ESTIMATE, Account, Spent, amount

    rows = [
        (
            account.agent or "(room)",
            account.spent.shown("tokens"),
            account.spent.shown("dollars"),
            account.today.brief(),
            (account.since_left or Spent()).brief(),
            account.context.shown() if account.context else "",
            ", ".join(amount(limit, unit) for unit, limit in account.limits.items()),
        )
        for account in msgspec.convert(found, list[Account])
    ]
    print_table(("WHO", "TOKENS", "COST", "TODAY", "SINCE YOU LEFT", "CONTEXT", "BUDGET"), rows, "")
    print(ESTIMATE)


def _print_tasks(found: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    import msgspec

    from control_room.model.spending import ESTIMATE, TaskCost

    rows = [
        (
            f"#{task.id} {task.title}",
            task.owner,
            task.status,
            task.spent.shown("tokens"),
            task.spent.shown("dollars"),
        )
        for task in msgspec.convert(found, list[TaskCost])
    ]
    print_table(("TASK", "OWNER", "STATUS", "TOKENS", "COST"), rows, "No task has used tokens yet.")
    if rows:
        print(ESTIMATE)


COMMANDS = under(Heading.AGENTS, spending, budget)
