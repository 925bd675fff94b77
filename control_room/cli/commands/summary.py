"""Defines the command that prints the summary."""

from __future__ import annotations

import click

from control_room.actions.headings import Heading
from control_room.base.text import visible
from control_room.cli.group import command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json


@command()
@click.option("--since", metavar="AGE", help="Such as 30m, 1h, 2d or today.")
@json_option
def summary(since: str | None, as_json: bool) -> None:
    """Show what needs you, and what each agent has done since you left."""
    found = room().call("summary", since=since)
    if as_json:
        print_json(found["agents"])
        return
    import msgspec

    from control_room.model.summary import Summary

    print(visible(msgspec.convert(found, Summary).as_text()))


COMMANDS = under(Heading.ANSWER, summary)
