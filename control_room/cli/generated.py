"""Builds a command for each row of the action table that has no command written by hand.

Importing this loads msgspec, so it is loaded only for such a command, or to list all commands.
"""

from __future__ import annotations

from typing import Any

import click
import msgspec

from control_room.actions.action import Row
from control_room.actions.table import BY_NAME, ROWS
from control_room.cli.group import argument_text, file_option, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import report


def add_commands(root: click.Group) -> None:
    """Add the missing commands. A name such as `task add` makes a group and a command in it."""
    for row in ROWS:
        if row.cli is None:
            continue
        *parents, name = row.cli.split()
        group = root
        for parent in parents:
            found = group.commands.setdefault(parent, click.Group(parent))
            assert isinstance(found, click.Group)
            group = found
        if name not in group.commands:
            group.add_command(build_command(name, row))
        if row.heading:
            under(row.heading, root.commands[row.cli.split()[0]])


def build_command(name: str, row: Row) -> click.Command:
    """Return a command whose arguments are the required fields, and whose options are the rest."""

    def run(as_json: bool, **values: Any) -> None:
        given = {key: _decoded(value) for key, value in values.items() if value not in (None, ())}
        action = row.parse(given, from_text=True)
        answer = room().call(row.name, **msgspec.to_builtins(action))
        report(answer, as_json, action.report(msgspec.convert(answer, row.result_type), _command))

    params = [_parameter(field) for field in row.fields]
    return click.command(name, params=params, help=row.summary)(file_option(json_option(run)))


def _parameter(field: msgspec.structs.FieldInfo) -> click.Parameter:
    kind = msgspec.inspect.type_info(field.type)
    several = isinstance(kind, msgspec.inspect.CollectionType)
    if field.required:
        return click.Argument([field.name], nargs=-1 if several else 1)
    flag = "--" + field.name.replace("_", "-")
    if field.type is bool:
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=None)
    return click.Option([flag], multiple=several)


def _decoded(value: object) -> object:
    if isinstance(value, tuple):
        return [argument_text(item) for item in value]
    return argument_text(value) if isinstance(value, str) else value


def _command(name: str) -> str:
    return f"`control-room {BY_NAME[name].cli}`"
