"""Runs the timeline on the terminal that `control-room replay` passes to this process."""

from __future__ import annotations

import asyncio
import json
import logging
import socket
import sys
from pathlib import Path

from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.ui.display.session import Display
from control_room.ui.replay.app import ReplayApp
from control_room.ui.replay.timeline import Timeline


def main() -> None:
    paths, connection = RoomPaths(Path(sys.argv[1])), socket.socket(fileno=int(sys.argv[2]))
    request, fds, _, _ = socket.recv_fds(connection, 1 << 16, 1)
    try:
        timeline = Timeline(paths, sys.argv[3])
    except RoomError as error:
        connection.sendall(json.dumps({"error": str(error), "status": 1}).encode() + b"\n")
        return
    logging.basicConfig(filename=paths.log)
    connection.setblocking(False)
    display = Display(lambda client: ReplayApp(client, timeline), paths.log)
    asyncio.run(display.serve(connection, fds[0], json.loads(request)["env"]))


main()
