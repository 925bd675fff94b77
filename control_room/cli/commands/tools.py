"""Defines the command that serves the room's tools to an MCP client."""

from __future__ import annotations

import os
import sys

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.cli.group import command, room
from control_room.cli.listing import under


@command()
@click.option("--name", help="Its name in the room, outside a pane. Default: mcp, or mcp-CHANNEL.")
@click.option("--channel", help="Join this channel, as a channel server for Claude Code.")
@click.option("--pull", is_flag=True, help="Keep the channel's messages until they are asked for.")
def mcp(name: str | None, channel: str | None, pull: bool) -> None:
    """Serve the room's tools over MCP, on standard input and output."""
    channel = (channel or "").removeprefix("#").casefold()
    if pull and not channel:
        raise UsageError("--pull needs a channel. Example: control-room mcp --channel dev --pull")
    paths = room().paths
    own_pane = os.environ.get("CONTROL_ROOM_CONFIG") == str(paths.config)
    options = {
        "address": "" if own_pane and "CONTROL_ROOM_SOCKET" in os.environ else paths.address,
        "name": name or f"mcp-{channel}".removesuffix("-"),
        "channel": channel,
        "pull": "yes" if pull else "",
    }
    # The server may idle for days, and need not hold what this command has loaded.
    words = [f"{key}={value}" for key, value in options.items()]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "control_room.mcp", *words])


COMMANDS = under(Heading.CONNECT, mcp)
