"""Answers the listings that scripts and status bars poll, without loading click.

Each of these commands only reads, and prints the room's answer as it is. So on any doubt or fault
this module does nothing, and the ordinary command runs and explains.
"""

from __future__ import annotations

import json
import os
import socket
from pathlib import Path

from control_room.base.errors import RoomError
from control_room.base.paths import CONFIG_NAME, RUN_CONFIG, socket_link

OPERATIONS = {
    ("status", "--json"): "status",
    ("inbox", "--json"): "inbox",
    ("pending", "--json"): "pending",
    ("task", "list", "--json"): "tasks",
}
_PATIENCE = 1.0


def print_listing(arguments: list[str]) -> bool:
    """Print what these arguments ask for, if it is one of the listings. Return whether it was."""
    if (operation := OPERATIONS.get(tuple(arguments))) is None:
        return False
    try:
        with socket.socket(socket.AF_UNIX) as room, room.makefile("rb") as lines:
            room.settimeout(_PATIENCE)
            room.connect(str(socket_link(_nearest_config())))
            room.sendall(json.dumps({"op": operation}).encode() + b"\n")
            result = json.loads(lines.readline())["result"]
    except (OSError, RoomError, ValueError, KeyError):
        return False
    try:
        print(json.dumps(result), flush=True)
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os._exit(0)
    return True


def _nearest_config() -> Path:
    if of_pane := os.environ.get("CONTROL_ROOM_CONFIG"):
        return Path(of_pane)
    here = Path.cwd()
    for folder in (here, *here.parents):
        for config in (folder / RUN_CONFIG, folder / CONFIG_NAME):
            if os.path.lexists(config) or socket_link(config).exists():
                return config
    raise FileNotFoundError
