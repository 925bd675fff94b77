"""Starting, showing and stopping rooms."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import click

from control_room.cli import attach, finding, launch
from control_room.cli.client import Client
from control_room.cli.group import chosen_file, command, json_option, room
from control_room.cli.output import print_json, print_table
from control_room.errors import NoRoomError, RoomError
from control_room.paths import RoomPaths

detach_option = click.option("-d", "--detach", is_flag=True, help="Start it without showing it.")
fresh_option = click.option(
    "--fresh", is_flag=True, help="Start new conversations, and send the tasks again."
)


def enter(paths: RoomPaths, *, detach: bool, flags: Sequence[str] = ()) -> None:
    """Start the room if need be, and show it."""
    client = Client(paths)
    if not detach:
        attach.require_terminal()
    if not client.running:
        launch.start(paths, flags if detach else [*flags, f"--terminal={attach.probe().hex()}"])
    elif "--fresh" in flags:
        raise RoomError("The room is running. Stop it with `control-room down`, then start afresh.")
    if detach:
        print(f"The room {paths.name} is running.")
    else:
        attach.attach(client)


@command()
@detach_option
@fresh_option
def up(detach: bool, fresh: bool) -> None:
    """Start the room, unless it is running, and show it."""
    enter(finding.configured_room(chosen_file()), detach=detach, flags=["--fresh"] * fresh)


@command("attach")
def attach_() -> None:
    """Show a running room in this terminal."""
    client = room()
    client.connect().close()
    attach.require_terminal()
    attach.attach(client)


@command()
def down() -> None:
    """Stop the room, and every process that its agents started."""
    client = room()
    name = client.call("down")["room"]
    launch.wait_until_stopped(client.paths)
    print(f"The room {name} has stopped.")


@click.command()
@json_option
def ls(as_json: bool) -> None:
    """List the running rooms."""
    rooms = []
    for paths in finding.running_rooms():
        with contextlib.suppress(NoRoomError):
            rooms.append(Client(paths).call("status"))
    if as_json:
        print_json(rooms)
        return
    rows = [(r["room"], len(r["agents"]), r["pending"], r["pid"], r["config"]) for r in rooms]
    print_table(("ROOM", "AGENTS", "PENDING", "PID", "FILE"), rows, "No room is running.")


@command("continue")
@click.option("--discard", is_flag=True, help="Drop it instead.")
@json_option
def continue_(discard: bool, as_json: bool) -> None:
    """Carry on with held loops, and the old messages and cut-off turns that a stop left."""
    leftovers = room().call("continue", discard=discard)
    if as_json:
        print_json(leftovers)
        return
    rows = [(item["agent"], item["kind"], item["text"][:200]) for item in leftovers]
    header = ("AGENT", "KIND", "DISCARDED" if discard else "CONTINUED")
    print_table(header, rows, "Nothing was left unfinished.")


COMMANDS = [up, attach_, down, ls, continue_]
