"""Defines the commands that manage tokens for the HTTP API."""

from __future__ import annotations

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.cli.group import argument_text, command, file_option, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, report, report_table

SCOPES = ("read", "send", "write", "decide", "control", "admin")


@command()
@click.option("--scope", "scopes", multiple=True, required=True, help=f"Of: {', '.join(SCOPES)}.")
@click.option("--name", default="api", help="Who agents and the audit log are told is calling.")
@json_option
def create(scopes: tuple[str, ...], name: str, as_json: bool) -> None:
    """Print a new token. Repeat --scope, or use commas, for several."""
    words = [word.removeprefix("agent:") for word in ",".join(scopes).replace(",", " ").split()]
    if not words or set(words) - set(SCOPES):
        raise UsageError(f"The scopes are {', '.join(SCOPES)}. Example: --scope read,send")
    made = room().call("createtoken", scopes=words, label=name)
    if as_json:
        print_json(made)
        return
    print(made["token"])
    where = f"It is for {made['url']}." if made["url"] else "No port is open: add `http: {}`."
    click.echo(f"Token {made['id']} is shown only now. {where}", err=True)


@command()
@click.argument("which", required=False)
@click.option("--all", "every", is_flag=True, help="Revoke every token.")
@json_option
def revoke(which: str | None, every: bool, as_json: bool) -> None:
    """End a token and its open streams. WHICH is its id, its name, itself, or - for stdin."""
    if (which is None) != every:
        raise UsageError("Name one token, or give --all. `control-room token list` shows them.")
    result = room().call("revoketoken", token=which and argument_text(which).strip())
    report(
        result,
        as_json,
        f"Revoked: {', '.join(grant['id'] for grant in result['revoked']) or 'none'}.",
    )


@command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    found = room().call("tokens")
    rows = [(grant["id"], grant["name"], ", ".join(grant["scopes"])) for grant in found]
    report_table(found, as_json, ("ID", "NAME", "SCOPES"), rows, "There are no tokens.")


@click.group(commands=[create, revoke, list_tokens])
@file_option
def token() -> None:
    """Create and revoke tokens for the HTTP API."""


COMMANDS = under(Heading.CONNECT, token)
