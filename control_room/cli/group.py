"""Holds what all commands share: `-f`, `--json`, and how an error becomes an exit status."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from control_room import __version__
from control_room.base.errors import RoomError, UsageError, explain
from control_room.base.paths import CONFINED_VARIABLE
from control_room.base.text import clean
from control_room.cli import finding
from control_room.cli.client import Client

_GUESSES = {"start": "up", "stop": "down", "quit": "down", "exit": "down", "help": "--help"}
_OUT_OF_REACH = (
    "A command in the sandbox cannot reach the room. "
    "Use the MCP tools of `control-room`, or write a file in your outbox."
)


class Root(click.Group):
    load_commands: Callable[[click.Group, str | None], None]
    """Adds at least the named command, or all with None. A command need not wait for the rest."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] in _GUESSES and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Use `control-room {_GUESSES[args[0]]}`.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RoomError as error:
            click.echo(clean(str(error)), err=True)
            ctx.exit(error.status)
        except BrokenPipeError:  # The reader has seen enough, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except OSError as error:
            confined = isinstance(error, PermissionError) and CONFINED_VARIABLE in os.environ
            click.echo(_OUT_OF_REACH if confined else clean(explain(error)), err=True)
            ctx.exit(1)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from control_room.cli.listing import write_commands

        write_commands(self, ctx, formatter)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self.load_commands(self, None)
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            self.load_commands(self, cmd_name)
        return self.commands.get(cmd_name)


def _keep_file(ctx: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value is not None:
        ctx.meta["file"] = value


file_option = click.option(
    "-f",
    "--file",
    type=click.Path(path_type=Path),
    expose_value=False,
    callback=_keep_file,
    help="The room's file. Default: the calling pane's, else the nearest agents.yaml.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def command(name: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    """Return a decorator for a command that acts on one room, and so takes `-f`."""
    return lambda function: click.command(name)(file_option(function))


def chosen_file() -> Path | None:
    file: Path | None = click.get_current_context().meta.get("file")
    return file


def room() -> Client:
    """Return a client of the room that the current command means."""
    return Client(finding.running_room(chosen_file()))


def json_object(text: str, what: str) -> dict[str, Any]:
    """Parse an argument as a JSON object. `-` reads it from standard input."""
    try:
        value = json.loads(argument_text(text))
    except (ValueError, RecursionError) as error:
        value = error
    if not isinstance(value, dict):
        cause = f" ({value})" if isinstance(value, Exception) else ""
        raise UsageError(f"""{what} must be a JSON object{cause}. Example: '{{"command": "ls"}}'""")
    return value


def argument_text(text: str) -> str:
    """Return an argument as decoded text. `-` reads standard input."""
    from control_room.base.text import decode, encoding_doubt

    data = sys.stdin.buffer.read() if text == "-" else os.fsencode(text)
    try:
        decoded = decode(data)
    except ValueError as error:
        raise UsageError(f"That is not text ({error}). Give it as UTF-8.") from None
    if doubt := encoding_doubt(data):
        click.echo(f"Warning: {doubt}", err=True)
    return decoded


@click.group(
    cls=Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@file_option
@click.version_option(__version__, prog_name="control-room")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Run a team of coding agents in one terminal.

    With no command, start the room of the nearest agents.yaml and show it. If there is none, offer
    to set one up. `control-room COMMAND --help` explains one command.
    """
    if ctx.invoked_subcommand is None:
        root.load_commands(root, "up")
        ctx.invoke(root.commands["up"])
