"""Sending and reading messages."""

from __future__ import annotations

import click

from control_room.cli.group import argument_text, command, json_option, room
from control_room.cli.output import print_json, print_table
from control_room.text import clean


@command()
@click.argument("to")
@click.argument("text")
@click.option("--thread", help="The conversation that it belongs to.")
@json_option
def send(to: str, text: str, thread: str | None, as_json: bool) -> None:
    """Send TEXT (- reads standard input) to a name, '#channel' or '*'."""
    sent = room().call("send", to=to, text=argument_text(text), thread=thread)
    if as_json:
        print_json(sent)
    else:
        print(clean(f"{sent['id']} {_state(sent)}"))


@command()
@click.option("--limit", type=click.IntRange(0, 1 << 31), default=50, help="How many; 0 is all.")
@json_option
def messages(limit: int, as_json: bool) -> None:
    """List the latest messages, oldest first."""
    found = room().call("messages", limit=limit)
    if as_json:
        print_json(found)
        return
    rows = [
        (m["id"], m["from"], m["to"], m["channel"] and f"#{m['channel']}", _state(m), m["body"])
        for m in found
    ]
    print_table(("ID", "FROM", "TO", "CHANNEL", "STATUS", "TEXT"), rows, "No messages yet.")


def _state(message: dict[str, str]) -> str:
    return message["status"] + (f": {message['reason']}" if message["reason"] else "")


COMMANDS = [send, messages]
