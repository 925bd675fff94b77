"""Defines the commands that send, read and steer messages."""

from __future__ import annotations

from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.durations import seconds
from control_room.base.errors import UsageError
from control_room.base.text import clean
from control_room.cli import completion
from control_room.cli.group import argument_text, command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, print_table, report

limit_option = click.option(
    "--limit", type=click.IntRange(0, 1 << 31), default=50, help="How many; 0 is all."
)


@command()
@click.argument("to", shell_complete=completion.agents)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--thread", help="The conversation that it belongs to.")
@click.option(
    "--await",
    "wait",
    metavar="TIME",
    is_flag=False,
    flag_value="true",
    help="Wait for the answer and print it. TIME is like 30s or 5m; default: relay.await_timeout.",
)
@json_option
def send(
    to: str, words: tuple[str, ...], thread: str | None, wait: str | None, as_json: bool
) -> None:
    """Send TEXT (- reads standard input) to a name, '#channel' or '*'."""
    fields = {"to": to, "text": argument_text(" ".join(words)), "thread": thread}
    if wait is None:
        sent = room().call("send", **fields)
    else:
        try:
            length = 0 if wait.lower() == "true" else seconds(wait)
        except ValueError as error:
            raise UsageError(f"--await: {error}") from None
        sent = room().call("await", seconds=length, **fields)
    report(sent, as_json, f"{sent['id']} {_state(sent)}" if wait is None else sent["answer"])


@command()
@limit_option
@json_option
def messages(limit: int, as_json: bool) -> None:
    """List the latest messages, oldest first."""
    _print_messages(room().call("messages", limit=limit), as_json, "No messages yet.")


@command()
@click.argument("words", nargs=-1, required=True)
@limit_option
@json_option
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """List the latest messages that hold all the WORDS, in any case."""
    found = room().call("search", text=argument_text(" ".join(words)), limit=limit)
    _print_messages(found, as_json, "No message holds that.")


@command()
@click.argument("thread")
@json_option
def export(thread: str, as_json: bool) -> None:
    """Print a THREAD, or a '#channel', as Markdown."""
    text = room().call("export", thread=thread)
    if as_json:
        print_json({"thread": thread, "markdown": text})
    else:
        print(text, end="")


@click.group()
def message() -> None:
    """Pass, edit, redirect or drop a waiting message, or resend a failed one."""


@command("pass")
@click.argument("id")
@json_option
def pass_(id: str, as_json: bool) -> None:
    """Let a held message go, even during a pause."""
    _steer("pass", id, None, as_json)


@command()
@click.argument("id")
@click.argument("text")
@json_option
def edit(id: str, text: str, as_json: bool) -> None:
    """Replace its text (- reads standard input). A held message stays held."""
    _steer("edit", id, argument_text(text), as_json)


@command()
@click.argument("id")
@click.argument("to", shell_complete=completion.agents)
@json_option
def redirect(id: str, to: str, as_json: bool) -> None:
    """Send it to someone else instead."""
    _steer("redirect", id, to, as_json)


@command()
@click.argument("id")
@click.option("--reason", help="What its sender is told.")
@json_option
def drop(id: str, reason: str | None, as_json: bool) -> None:
    """Discard it, and tell its sender."""
    _steer("drop", id, reason, as_json)


@command()
@click.argument("id")
@click.argument("to", required=False, shell_complete=completion.agents)
@json_option
def resend(id: str, to: str | None, as_json: bool) -> None:
    """Send a failed or dropped message again, to TO if that is given."""
    _steer("resend", id, to, as_json)


for action in (pass_, edit, redirect, drop, resend):
    message.add_command(action)


@command()
@click.argument("name", required=False, shell_complete=completion.agents)
@json_option
def pause(name: str | None, as_json: bool) -> None:
    """Hold all messages, or those from and to NAME. The agents keep working."""
    _print_pause(room().call("pause", agent=name), as_json)


@command()
@click.argument("name", required=False, shell_complete=completion.agents)
@json_option
def resume(name: str | None, as_json: bool) -> None:
    """End every pause, or only NAME's."""
    _print_pause(room().call("resume", agent=name), as_json)


@command()
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def events() -> None:
    """Follow the room, as one JSON object a line, until it stops."""
    for event in room().stream("events"):
        print_json(event)


def _steer(action: str, id: str, value: str | None, as_json: bool) -> None:
    changed = room().call("message", action=action, id=id, value=value)
    if as_json:
        print_json(changed[0] | {"ids": [record["id"] for record in changed]})
        return
    for record in changed:
        print(clean(f"{record['id']} to {record['to']} {_state(record)}"))


def _print_pause(result: dict[str, list[str]], as_json: bool) -> None:
    if as_json:
        print_json(result)
    elif names := ["all traffic" if name == "*" else name for name in result["paused"]]:
        print(clean(f"Paused: {', '.join(names)}."))
    else:
        print("Nothing is paused.")


def _print_messages(found: list[dict[str, Any]], as_json: bool, empty: str) -> None:
    if as_json:
        print_json(found)
        return
    rows = [
        (
            m["id"],
            f"{m['from']} (unverified)" if m["unverified"] else m["from"],
            m["to"],
            m["channel"] and f"#{m['channel']}",
            _state(m),
            m["body"],
        )
        for m in found
    ]
    print_table(("ID", "FROM", "TO", "CHANNEL", "STATUS", "TEXT"), rows, empty)


def _state(message: dict[str, str]) -> str:
    return message["status"] + (f": {message['reason']}" if message["reason"] else "")


COMMANDS = [
    *under(Heading.DIRECT, send, message, pause, resume),
    *under(Heading.HISTORY, messages, search, export),
    *under(Heading.CONNECT, events),
]
