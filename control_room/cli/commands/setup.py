"""Defines the command that writes a first agents.yaml."""

from __future__ import annotations

import os
from pathlib import Path

import click

from control_room.actions.headings import Heading
from control_room.base.paths import CONFIG_NAME
from control_room.cli import completion
from control_room.cli.group import chosen_file, command
from control_room.cli.listing import under


@command()
@click.option(
    "--cli",
    "clis",
    metavar="CLI",
    multiple=True,
    shell_complete=completion.clis,
    help="Give the team an agent on this CLI. Repeat it for more.",
)
@click.option(
    "--worktrees/--no-worktrees",
    default=None,
    help="Give each agent a git checkout and branch of its own.",
)
@click.option(
    "--sandbox/--no-sandbox",
    default=None,
    help="Confine the agents' commands, which then run unasked.",
)
@click.option(
    "--rules/--no-rules",
    default=None,
    help="Turn the starter rules on, or leave them commented out.",
)
def init(
    clis: tuple[str, ...], worktrees: bool | None, sandbox: bool | None, rules: bool | None
) -> None:
    """Set up a team here, by writing an agents.yaml.

    It asks about whatever the options leave open. Without a terminal it asks nothing: each
    installed CLI gets an agent, and worktrees, the sandbox and the rules are off.
    """
    from control_room.cli.first_file import Given, set_up

    path = chosen_file() or Path(CONFIG_NAME)
    set_up(path, Given(clis, worktrees, sandbox, rules), asks=os.isatty(0))
    print("Start the team with `control-room`.")


COMMANDS = under(Heading.START, init)
