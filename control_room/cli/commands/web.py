"""Defines the commands that sign a browser in to the web page, and out again."""

from __future__ import annotations

import sys
import time

import click

from control_room.actions.headings import Heading
from control_room.base import qr
from control_room.base.errors import UsageError
from control_room.cli.group import command, file_option, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, report, report_table


@command("list")
@json_option
def list_browsers(as_json: bool) -> None:
    """List the browsers that are signed in."""
    found = room().call("browsers")
    rows = [(b["id"], b["device"], _day(b["created"]), _day(b["expires"])) for b in found]
    report_table(
        found, as_json, ("ID", "DEVICE", "SINCE", "UNTIL"), rows, "No browser is signed in."
    )


@command()
@click.argument("id", required=False)
@click.option("--all", "every", is_flag=True, help="Every browser, and every unused link.")
@json_option
def revoke(id: str | None, every: bool, as_json: bool) -> None:
    """Sign a browser out, at once."""
    if every == (id is not None):
        raise UsageError("Give one ID from `control-room web list`, or --all.")
    gone = room().call("revokebrowser", id=id)
    report(
        {"revoked": gone},
        as_json,
        f"Signed out: {', '.join(browser['id'] for browser in gone) or 'nobody'}.",
    )


@click.group(commands=[list_browsers, revoke], invoke_without_command=True)
@file_option
@click.option("--url", help="Where the browser reaches the room. It is remembered; '' forgets it.")
@json_option
@click.pass_context
def web(context: click.Context, url: str | None, as_json: bool) -> None:
    """Print a one-time link to the web page, and its QR code.

    The room listens on this machine only. To reach it from a phone, forward the port with
    `ssh -L PORT:127.0.0.1:PORT`. Or put a proxy such as `tailscale serve PORT` in front of it,
    list the proxy's name under `http: {names: [...]}`, and give its address as --url.
    """
    if context.invoked_subcommand:
        return
    made = room().call("web", origin=url)
    if as_json:
        print_json(made)
        return
    if sys.stdout.isatty():
        # Fixed colours, since many cameras cannot read a code that a dark theme has inverted.
        for row in qr.rows(made["url"]):
            print(f"\x1b[38;5;16;48;5;231m{row}\x1b[0m")
    print(made["url"], flush=True)
    minutes = made["expires_in"] // 60
    click.echo(f"It works once, within {minutes} minutes. Whoever opens it acts as you.", err=True)
    if qr.is_local(made["url"]):
        click.echo("It is for this machine. For a phone, see `control-room web --help`.", err=True)


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


COMMANDS = under(Heading.CONNECT, web)
