"""Defines the commands that start a team without an agents.yaml."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

import click

from control_room.actions.headings import Heading
from control_room.base.errors import RoomError
from control_room.base.paths import RUN_CONFIG, RoomPaths
from control_room.cli import attach, completion, finding
from control_room.cli.client import Client
from control_room.cli.commands.rooms import (
    accept_option,
    detach_option,
    enter,
    fresh_option,
    start_flags,
)
from control_room.cli.listing import under


@click.command()
@detach_option
def demo(detach: bool) -> None:
    """Watch three scripted agents. It needs no key and no agent CLI."""
    from control_room.demo.project import create

    if not detach:
        attach.require_terminal()
    enter(finding.running_demo() or RoomPaths(create()), detach=detach)


@click.command()
@click.argument("clis", metavar="CLI...", nargs=-1, required=True, shell_complete=completion.clis)
@detach_option
@fresh_option
@accept_option
def run(clis: tuple[str, ...], detach: bool, fresh: bool, accept: bool) -> None:
    """Start a room with one agent for each word, and no file."""
    from control_room.config.templates import team_of

    if "acp" in map(str.lower, clis):
        raise RoomError(
            "An ACP agent needs a command, which `run` cannot take. Put it in agents.yaml, as in "
            "`agents: {Scout: {cli: acp, command: [gemini, --acp]}}`, and run `control-room`."
        )
    paths = RoomPaths(Path(RUN_CONFIG).absolute())
    text = json.dumps({"agents": team_of(clis)}, indent=2, ensure_ascii=False) + "\n"
    data = text.encode(errors="replace")
    if not Client(paths).running:
        if not all(map(shutil.which, clis)):
            _refuse_absent(paths, text)
        paths.make_relay_folder()
        paths.config.write_bytes(data)
    elif paths.config.read_bytes() != data:
        raise RoomError(
            "Another team that `run` started is running in this folder. "
            "Show it with `control-room attach`, or stop it with `control-room down`."
        )
    enter(paths, detach=detach, flags=["own-file", *start_flags(fresh=fresh, accept=accept)])


def _refuse_absent(paths: RoomPaths, text: str) -> None:
    from control_room.agents.profiles import absent_programs
    from control_room.config.load import Sources, parse, read_user_file

    if absent := absent_programs(parse(paths, Sources(text, read_user_file()), os.environ)):
        raise RoomError("\n".join(absent))


COMMANDS = under(Heading.START, demo, run)
