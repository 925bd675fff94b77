"""Groups the commands by job, for `--help` and for the manual."""

from __future__ import annotations

import inspect

import click

from control_room.actions.headings import Heading

UNSORTED = "Other commands"
_HEADINGS: dict[click.Command, Heading] = {}


def under(heading: Heading, *commands: click.Command) -> list[click.Command]:
    """Record the heading under which some commands are listed, and return them."""
    _HEADINGS.update(dict.fromkeys(commands, heading))
    return list(commands)


def by_heading(root: click.Group, ctx: click.Context) -> dict[str, dict[str, click.Command]]:
    """Return the visible commands by heading and by name, in the order in which they are listed."""
    sections: dict[str, dict[str, click.Command]] = {title: {} for title in (*Heading, UNSORTED)}
    for name in root.list_commands(ctx):
        if (command := root.get_command(ctx, name)) and not command.hidden:
            sections[_HEADINGS.get(command, UNSORTED)][name] = command
    return {title: commands for title, commands in sections.items() if commands}


def write_commands(root: click.Group, ctx: click.Context, formatter: click.HelpFormatter) -> None:
    sections = by_heading(root, ctx)
    width = max(len(name) for commands in sections.values() for name in commands)
    for title, commands in sections.items():
        with formatter.section(title):
            formatter.write_dl([(name.ljust(width), _summary(c)) for name, c in commands.items()])


def _summary(command: click.Command) -> str:
    """Return the first sentence of a command's help, which click would cut short."""
    return command.get_short_help_str(limit=len(inspect.cleandoc(command.help or "")))
