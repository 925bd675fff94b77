"""Defines the commands that list the inbox and deal with its items."""

from __future__ import annotations

from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.text import count, excerpt
from control_room.cli.group import argument_text, file_option, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import report, report_table, warn_of_stale


@click.group(invoke_without_command=True)
@file_option
@json_option
def inbox(as_json: bool) -> None:
    """List all that needs you, requests first."""
    if click.get_current_context().invoked_subcommand:
        return
    items = room().call("inbox")
    rows = [(item["id"], item["kind"], item["agent"], _one_line(item)) for item in items]
    report_table(items, as_json, ["ID", "KIND", "AGENT", "TEXT"], rows, "Nothing needs you.")
    warn_of_stale(items, as_json)


def _one_line(item: dict[str, Any]) -> str:
    if item["kind"] == "request":
        return excerpt(item["text"], 300)
    return f"{item['title']}: {excerpt(item['gist'] or item['text'], 300)}"


@inbox.command()
@click.argument("id")
@click.argument("text")
@file_option
@json_option
def reply(id: str, text: str, as_json: bool) -> None:
    """Answer an item. The reply goes to its agent, and the item leaves."""
    item = room().call("inboxreply", id=id, text=argument_text(text))
    report(item, as_json, f"Replied to {item['reply_to']}.")


@inbox.command()
@click.argument("id")
@file_option
@json_option
def dismiss(id: str, as_json: bool) -> None:
    """Take an item out of the inbox without answering it."""
    report(room().call("inboxdismiss", id=id), as_json, f"Dismissed {id}.")


@inbox.command()
@file_option
@json_option
def clear(as_json: bool) -> None:
    """Dismiss every message that asks nothing."""
    ids = room().call("inboxclear")
    report(ids, as_json, f"Dismissed {count(len(ids), 'message')}.")


@inbox.command()
@click.argument("id")
@click.argument("label")
@file_option
@json_option
def do(id: str, label: str, as_json: bool) -> None:
    """Do one of the things that an item offers, such as `pass` or `merge`."""
    said = room().call("inboxdo", id=id, label=label)
    report(said, as_json, said)


COMMANDS = under(Heading.ANSWER, inbox)
