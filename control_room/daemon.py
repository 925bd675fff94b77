"""The room's process. `control-room` starts it, and reads from a pipe how the start went."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import importlib
import json
import logging
import os
import shutil
import signal
import socket
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from control_room.base import system
from control_room.base.errors import RoomError, explain
from control_room.base.paths import MARK_VARIABLE, RoomPaths
from control_room.compose import Room
from control_room.config import consent
from control_room.config.load import parse, read_sources
from control_room.config.settings import Settings
from control_room.mcp import mount
from control_room.room.team.runtime_files import use_ssh_agent
from control_room.server.agent_relay.listeners import Listeners
from control_room.server.control.listings import ListingService
from control_room.server.control.server import ControlServer
from control_room.server.control.status import StatusService
from control_room.server.control.tools import ToolService
from control_room.server.control.waiting import WaitingService
from control_room.server.http.port import Port
from control_room.terminal import processes
from control_room.terminal.emulator import Emulator
from control_room.terminal.user_terminal import UserTerminal
from control_room.ui.view import size_first_panes

if TYPE_CHECKING:
    from control_room.ui.display.session import Display

log = logging.getLogger(__name__)


class Starter:
    """The command that waits to hear how the start went, and keeps other starts waiting."""

    def __init__(self, pipe: int, gate: int) -> None:
        self._pipe = os.fdopen(pipe, "w")
        self._gate = gate

    def report(self, outcome: dict[str, object]) -> None:
        if not self._pipe.closed:
            os.close(self._gate)
            with contextlib.suppress(BrokenPipeError), self._pipe:
                json.dump(outcome, self._pipe)


class Screen:
    """Loads the UI at the first attach, so a room that nobody looks at never pays for it."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._display: Display | None = None

    async def attach(self, connection: socket.socket, fds: list[int], env: dict[str, str]) -> None:
        for spare in fds[1:]:
            os.close(spare)
        if not fds:
            connection.close()
            return
        if self._display is None:
            await asyncio.to_thread(_load_ui)
        from control_room.ui.app import RoomApp
        from control_room.ui.display.session import Display

        if self._display is None:
            operator = self._room.dispatcher.operator("ui")
            self._display = Display(
                lambda client: RoomApp(client, operator, self._room.view, self._room.alerts),
                self._room.paths.log,
            )
        await self._display.serve(connection, fds[0], env)

    async def close(self) -> None:
        if self._display:
            await self._display.close("The room has stopped.")


def _load_ui() -> None:
    """Modules are never garbage, so collecting while they load, or after, is wasted."""
    gc.disable()
    try:
        importlib.import_module("control_room.ui.app")
    finally:
        gc.freeze()
        gc.enable()


def accepted_settings(paths: RoomPaths, starter: Starter, flags: dict[str, str]) -> Settings | None:
    """None if the files have changed in a way that the person has yet to agree to."""
    sources = read_sources(paths)
    settings = parse(paths, sources, os.environ)
    found = consent.review(paths, sources, os.environ, own_file="own-file" in flags)
    if found.concerns and flags.get("accept") not in ("", found.digest):
        starter.report({"review": msgspec.to_builtins(found)})
        return None
    consent.remember(paths, sources)
    return settings


async def run(paths: RoomPaths, starter: Starter, flags: dict[str, str]) -> None:
    if (settings := accepted_settings(paths, starter, flags)) is None:
        return
    sys.setswitchinterval(0.001)  # The loop waits this long for a busy thread at each system call.
    room = Room(paths, settings)
    if "size" in flags:
        columns, rows = map(int, flags["size"].split("x"))
        Emulator.first_appearance = UserTerminal(bytes.fromhex(flags["answers"])).appearance()
        size_first_panes(room.dispatcher.state, room.view, columns, rows)
    screen = Screen(room)
    services = [
        StatusService(room.dispatcher.state, lambda: room.http_url),
        ListingService(room.store, room.relay, room.requests, room.turns),
        WaitingService(room.relay, room.store),
        ToolService(room),
    ]
    server = ControlServer(paths, room.roster, room.dispatcher, services, screen.attach, room.warn)
    listeners = Listeners(room)
    port = Port(room, [mount.route(room)])
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, room.lifetime.stop)
    processes.become_subreaper()
    await processes.end_marked(MARK_VARIABLE, str(paths.state))
    try:
        use_ssh_agent(room.paths, os.environ.get("SSH_AUTH_SOCK"))
        server.listen()
        listeners.listen()
        paths.publish_address()
        await room.open(fresh="fresh" in flags)
        server.serve()
        listeners.serve()
        starter.report({})
        gc.freeze()
        await room.lifetime.wait_for_stop()
    finally:
        room.lifetime.stop()
        paths.address.unlink(missing_ok=True)
        await screen.close()
        await room.channels.close()
        await port.close()
        await room.close()
        await listeners.close()
        await server.close()
        await processes.end_descendants()
        paths.runtime("ssh").unlink(missing_ok=True)


def main() -> None:
    config, report_fd, lock_fd, gate_fd, *flags = sys.argv[1:]
    system.allow_enough_files()
    for fd in (report_fd, lock_fd, gate_fd):
        os.set_inheritable(int(fd), False)
    starter = Starter(int(report_fd), int(gate_fd))
    paths = RoomPaths(Path(config))
    logging.raiseExceptions = False  # A log that cannot be written cannot say so either.
    logging.basicConfig(
        handlers=[RotatingFileHandler(paths.log, maxBytes=2 << 20, backupCount=1)],
        format="%(asctime)s %(levelname)s %(name)s: %(message)s",
    )
    try:
        asyncio.run(run(paths, starter, dict(flag.partition("=")[::2] for flag in flags)))
    except RoomError as error:
        starter.report({"error": str(error), "status": error.status})
    except OSError as error:
        starter.report({"error": explain(error, paths.state), "status": 1})
        log.error("The room failed: %r", error)
    except Exception as error:
        log.exception("The room failed")
        starter.report({"error": f"The room failed: {error}\nSee {paths.log}", "status": 1})
    else:
        if paths.is_demo:
            shutil.rmtree(paths.root.parent, ignore_errors=True)
            shutil.rmtree(paths.state, ignore_errors=True)
    logging.shutdown()
    os._exit(0)  # All is stored. `down` waits for the lock, so freeing each object only delays it.


if __name__ == "__main__":
    main()
