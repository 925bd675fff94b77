"""Defines the commands that pair people with a Telegram channel, and end pairings."""

from __future__ import annotations

from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.cli.group import command, file_option, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import report, report_table


def _who(person: dict[str, Any]) -> str:
    return f"user {person['id']} ({person['name']}) in #{person['channel']}"


@command("list")
@json_option
def list_people(as_json: bool) -> None:
    """List who is let in, and who waits with a code."""
    people = room().call("people")
    keys = ("channel", "id", "name", "status", "code")
    rows = [[person[key] for key in keys] for person in people]
    report_table(
        people, as_json, [key.upper() for key in keys], rows, "Nobody. Write to the bot for a code."
    )


@command()
@click.argument("code")
@json_option
def accept(code: str, as_json: bool) -> None:
    """Let whoever got this code talk and decide. Read it off your own phone."""
    person = room().call("pair", code=code)
    report(
        person, as_json, f"Paired {_who(person)}. To undo: control-room pair revoke {person['id']}"
    )


@command()
@click.argument("which")
@json_option
def revoke(which: str, as_json: bool) -> None:
    """End a pairing by its user id, or turn down a code."""
    result = room().call("unpair", which=which)
    report(result, as_json, f"Revoked {', '.join(map(_who, result['revoked']))}.")


@click.group(commands=[list_people, accept, revoke])
@file_option
def pair() -> None:
    """Pair a phone with a Telegram channel."""


COMMANDS = under(Heading.CONNECT, pair)
