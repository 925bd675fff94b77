"""Finds the room that a command means."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from control_room.base.errors import NoRoomError, UsageError
from control_room.base.paths import CONFIG_NAME, RUN_CONFIG, RoomPaths, rooms_folder
from control_room.cli.client import Client, FrozenRoomError, read_address

WAYS_TO_START = """\
  control-room demo               watch a scripted team; needs no agent CLI
  control-room init               write an agents.yaml for your agent CLIs
  control-room run claude claude  start these agents now, with no file"""


def configured_room(file: Path | None) -> RoomPaths:
    if paths := named_room(file):
        return paths
    text = f"There is no {CONFIG_NAME} in this folder or above it. Try:\n{WAYS_TO_START}"
    if os.path.lexists(RUN_CONFIG):
        text += "\nTo resume the team that `run` started here, give that command again."
    raise UsageError(text)


def running_room(file: Path | None) -> RoomPaths:
    """Return the paths of the room to ask. Outside any project, that is a running demo."""
    if paths := named_room(file) or running_demo():
        return paths
    raise NoRoomError(
        f"No room is running here, and there is no {CONFIG_NAME} in this folder or above it. "
        "`control-room ls` lists the running rooms."
    )


def running_rooms() -> list[RoomPaths]:
    addresses = (read_address(path) for path in sorted(rooms_folder().glob("*/address.json")))
    rooms = (RoomPaths(Path(address["config"])) for address in addresses if address)
    return [paths for paths in rooms if Client(paths).running]


@contextlib.contextmanager
def ask_every_room(op: str) -> Iterator[list[tuple[RoomPaths, Any]]]:
    """Give the block each running room's answer, then raise for the rooms that are frozen.

    If only frozen rooms could have had something to show, the block does not run.
    """
    answers, frozen = [], []
    for paths in running_rooms():
        try:
            answers.append((paths, Client(paths).call(op)))
        except FrozenRoomError as error:
            frozen.append(str(error))
        except NoRoomError:
            continue  # It has just stopped.
    if not frozen or any(answer for _, answer in answers):
        yield answers
    if frozen:
        raise FrozenRoomError("\n".join(frozen))


def running_demo() -> RoomPaths | None:
    return next((paths for paths in running_rooms() if paths.is_demo), None)


def named_room(file: Path | None) -> RoomPaths | None:
    """Return the room of the file, the calling pane or the nearest project, or None."""
    if file is not None:
        return RoomPaths(file / CONFIG_NAME if file.is_dir() else file)
    if of_pane := os.environ.get("CONTROL_ROOM_CONFIG"):
        return RoomPaths(Path(of_pane))
    try:
        here = Path.cwd()
    except FileNotFoundError:
        raise UsageError("This folder has been removed. Go to the project's with `cd`.") from None
    for folder in (here, *here.parents):
        if os.path.lexists(folder / RUN_CONFIG):
            paths = RoomPaths(folder / RUN_CONFIG)
            if Client(paths).running:
                return paths
        # A room whose file was deleted under it must still be reachable, to stop it.
        paths = RoomPaths(folder / CONFIG_NAME)
        if os.path.lexists(paths.config) or Client(paths).running:
            return paths
    return None
