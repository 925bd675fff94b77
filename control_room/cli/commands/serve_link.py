"""Defines the hidden command that another room runs, directly or through ssh, to link this one."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import sys
from pathlib import Path

import click

from control_room.base.errors import RoomError, UsageError, explain
from control_room.base.paths import CONFIG_NAME, RoomPaths
from control_room.cli import launch
from control_room.cli.client import Client


@click.command("serve-link", hidden=True)
@click.argument("folder")
@click.option("--no-start", is_flag=True, hidden=True)
@click.option("--show", metavar="AGENT", hidden=True)
def serve_link(folder: str, no_start: bool, show: str | None) -> None:
    """Connect standard input and output to the room in a folder, or show it in this terminal."""
    from control_room.model.links import MARKER

    if show is not None:
        from control_room.cli.commands.rooms import enter

        enter(_room_in(folder), detach=False, visit=show)
        return
    os.write(1, b"\n%s\n" % MARKER)
    try:
        room = _connect(_room_in(folder), start=not no_start)
    except (RoomError, OSError) as error:
        print(json.dumps({"error": explain(error)}))
        sys.exit(1)
    room.sendall(b'{"op": "link"}\n')
    _copy_both_ways(room)


def _room_in(folder: str) -> RoomPaths:
    path = Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111 (never raises)
    if not path.exists():
        raise UsageError(f"{os.path.normpath(path)} does not exist. Correct `dir` under `rooms:`.")
    paths = RoomPaths(path / CONFIG_NAME if path.is_dir() else path)
    if not paths.config.exists() and not Client(paths).running:
        raise UsageError(
            f"{path} has no {CONFIG_NAME}. Correct `dir` under `rooms:`, or run "
            "`control-room init` there."
        )
    return paths


def _connect(paths: RoomPaths, *, start: bool) -> socket.socket:
    from control_room.model.links import STOPPED

    if not Client(paths).running:
        if not start:
            raise RoomError(STOPPED)
        # The linking room sends nothing before it is greeted, so this means that it has left.
        if select.select([0], [], [], 0)[0]:
            sys.exit(1)
        paths = launch.follow_move(paths)
        try:
            launch.start(paths)
        except launch.Unaccepted as changed:
            concerns = "; ".join(changed.review["concerns"][:3])
            raise RoomError(
                f"It was not started, since its settings need your consent ({concerns}). "
                f"Run `control-room` in {paths.root} on its machine."
            ) from None
    return Client(paths).connect()


def _copy_both_ways(room: socket.socket) -> None:
    """Copy until either side hangs up. Each direction has a thread, so neither blocks the other."""
    import threading

    def copy(source: int, target: int) -> None:
        with contextlib.suppress(OSError), open(target, "wb", closefd=False) as writer:
            while piece := os.read(source, 1 << 16):
                writer.write(piece)
                writer.flush()

    def copy_to_room() -> None:
        copy(0, room.fileno())
        with contextlib.suppress(OSError):
            room.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=copy_to_room, daemon=True).start()
    copy(room.fileno(), 1)


COMMANDS = [serve_link]
