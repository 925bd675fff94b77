"""Defines the command that sets up completion in the user's shell."""

from __future__ import annotations

import click

from control_room.actions.headings import Heading
from control_room.cli.listing import under


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands, agents and requests.

    \b
    In ~/.bashrc:    eval "$(control-room completion bash)"
    In ~/.zshrc:     eval "$(control-room completion zsh)"
    In config.fish:  control-room completion fish | source
    """
    from click.shell_completion import shell_complete

    root = ctx.find_root().command
    shell_complete(root, {}, "control-room", "_CONTROL_ROOM_COMPLETE", f"{shell}_source")


COMMANDS = under(Heading.SET_UP, completion)
