"""Defines the commands that export and prune a room's history, whether it runs or not."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time

import click

from control_room.actions.headings import Heading
from control_room.base.errors import NoRoomError, RoomError, UsageError
from control_room.base.paths import RoomPaths
from control_room.cli import finding, launch
from control_room.cli.client import Client
from control_room.cli.group import chosen_file, command, json_option
from control_room.cli.listing import under
from control_room.cli.output import ProgressLine, report

_UNITS = {"s": 1, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}


@click.group()
def history() -> None:
    """Export the messages, decisions and turns, or remove the old ones."""


@command()
@click.option("--json", is_flag=True, expose_value=False, help="It always prints JSON.")
def export() -> None:
    """Print every message, decision and turn, as one JSON object a line."""
    from control_room.store.connection import reading
    from control_room.store.history import entries

    with reading(_stored_room().database) as db:
        for entry in entries(db):
            print(json.dumps(entry))


@command()
@click.option("--older-than", "age", required=True, metavar="AGE", help="Such as 12h, 30d or 8w.")
@click.option("--yes", is_flag=True, help="Remove it without asking.")
@json_option
def prune(age: str, yes: bool, as_json: bool) -> None:
    """Remove old messages, decisions, turns and attachments. Whatever still waits is kept."""
    if not (found := re.fullmatch(r"([0-9]{1,9}) ?([shdw])", age.strip().lower())):
        raise UsageError(f"--older-than: {age!r} is no age. Write it like 12h, 30d or 8w.")
    paths, before = _stored_room(), time.time() - int(found[1]) * _UNITS[found[2]]
    if not yes and any((old := _prune(paths, before, remove=False)).values()):
        click.echo(
            f"This would remove {_listed(old)}.\n`control-room history export` saves them first.",
            err=True,
        )
        if not (os.isatty(0) and click.confirm("Remove them for good?", err=True)):
            raise RoomError("Nothing was removed. To go ahead, add --yes.")
    removed = _prune(paths, before, remove=True)
    report(removed, as_json, f"Removed {_listed(removed)}.")


def _stored_room() -> RoomPaths:
    paths = finding.running_room(chosen_file())
    if not paths.database.exists():
        raise RoomError(f"The room of {paths.config} has never run, so it has no history.")
    return paths


def _prune(paths: RoomPaths, before: float, *, remove: bool) -> dict[str, int]:
    with contextlib.closing(ProgressLine()) as line:

        async def show(text: str) -> None:
            line.show(text)

        with launch.kept_stopped(paths) as stopped:
            if stopped:
                import asyncio

                from control_room.room.history.pruning import prune_stopped

                return asyncio.run(prune_stopped(paths, before, show, remove=remove))
        for answer in Client(paths).stream("prune", before=before, remove=remove, progress=True):
            if "result" in answer:
                return dict(answer["result"])
            line.show(answer["progress"])
    raise NoRoomError("The room stopped before pruning ended. Run the command again for the rest.")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(
        f"1 {kind.removesuffix('s')}" if n == 1 else f"{n:,} {kind}" for kind, n in counts.items()
    )


history.add_command(export)
history.add_command(prune)

COMMANDS = under(Heading.HISTORY, history)
