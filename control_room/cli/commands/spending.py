"""Defines the commands that show spending and set budgets."""

from __future__ import annotations

from typing import Any

import click

from control_room.base.errors import UsageError
from control_room.cli import completion
from control_room.cli.group import command, json_option, room
from control_room.cli.output import print_json, print_table


@command()
@json_option
def spending(as_json: bool) -> None:
    """Show the tokens and dollars that the room and each agent have used."""
    _print_accounts(room().call("spending"), as_json)


@command()
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--dollars", type=click.FloatRange(0, 1e6))
@click.option("--tokens", type=click.IntRange(0, 10**15))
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

    from control_room.model.spending import Account, amount

    rows = [
        (
            account.agent or "(room)",
            account.spent.shown("tokens"),
            account.spent.shown("dollars"),
            ", ".join(amount(limit, unit) for unit, limit in account.limits.items()),
        )
        for account in msgspec.convert(found, list[Account])
    ]
    print_table(("WHO", "TOKENS", "COST", "BUDGET"), rows, "")


COMMANDS = [spending, budget]
