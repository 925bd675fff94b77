"""Defines the command that replays what a room did."""

from __future__ import annotations

import click

from control_room.actions.headings import Heading
from control_room.base.errors import RoomError
from control_room.base.text import suggestion
from control_room.cli import attach, finding
from control_room.cli.group import chosen_file, command
from control_room.cli.listing import under


@command()
@click.option("--at", metavar="ID", default="", help="Open at this message, turn or decision.")
@click.option("--export", "name", metavar="NAME", help="Print that pane as an asciicast instead.")
def replay(at: str, name: str | None) -> None:
    """Open the timeline of a running or stopped room."""
    paths = finding.running_room(chosen_file())
    if name is None:
        attach.require_terminal()
        attach.replay(paths, at)
        return
    from control_room.terminal.recording import Recording

    folders = {folder.name.casefold(): folder for folder in paths.recordings.glob("*")}
    if name.casefold() not in folders:
        raise RoomError(
            f"There is no recording of {name!r}.{suggestion(name, folders)} "
            "Panes are recorded only with `record: true`."
        )
    for line in Recording(folders[name.casefold()]).asciicast(name):
        print(line)


COMMANDS = under(Heading.HISTORY, replay)
