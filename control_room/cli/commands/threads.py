"""Defines the command that lists the agents' threads of turns."""

from __future__ import annotations

import click

from control_room.actions.headings import Heading
from control_room.cli import completion
from control_room.cli.group import command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, print_table


@command()
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--limit", type=click.IntRange(0), default=200, help="The latest so many; 0 is all.")
@json_option
def threads(name: str | None, limit: int, as_json: bool) -> None:
    """List the threads of turns, with their usage: all, or one agent's."""
    found = room().call("threads", agent=name, limit=limit)
    if as_json:
        print_json(found)
        return
    from control_room.model.turns import Usage

    keys = ("name", "channel", "mode", "status", "turn_count", "session")
    rows = [[*(t[key] for key in keys), Usage(**t["usage"]).describe() or "unknown"] for t in found]
    header = ("NAME", "CHANNEL", "MODE", "STATUS", "TURNS", "SESSION", "USAGE")
    print_table(header, rows, "No turns yet.")


COMMANDS = under(Heading.HISTORY, threads)
