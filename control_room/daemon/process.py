"""Runs the room's process. `control-room` starts it, and reads from a pipe how the start went."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import json
import logging
import os
import shutil
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

import msgspec

from control_room.base import system
from control_room.base.errors import RoomError, explain
from control_room.base.paths import MARK_VARIABLE, RoomPaths
from control_room.compose.room import Room
from control_room.config import consent
from control_room.config.load import parse, read_sources
from control_room.config.settings import Settings
from control_room.room.team.runtime_files import use_ssh_agent
from control_room.terminal import processes
from control_room.terminal.emulator import Emulator
from control_room.terminal.user_terminal import UserTerminal
from control_room.ui.view import size_first_panes

log = logging.getLogger(__name__)


class StartReporter:
    """Reports how the start went to the command that waits for it."""

    def __init__(self, pipe: int, start_lock: int) -> None:
        self._pipe = os.fdopen(pipe, "w")
        self._start_lock = start_lock

    def report(self, outcome: dict[str, object]) -> None:
        """Send the outcome once, and release the lock that keeps other starts waiting."""
        if not self._pipe.closed:
            os.close(self._start_lock)
            with contextlib.suppress(BrokenPipeError), self._pipe:
                json.dump(outcome, self._pipe)


def accepted_settings(
    paths: RoomPaths, reporter: StartReporter, flags: dict[str, str]
) -> Settings | None:
    """Return the settings, or None if they have a change that needs the person's consent."""
    sources = read_sources(paths)
    settings = parse(paths, sources, os.environ)
    found = consent.review(paths, sources, os.environ, own_file="own-file" in flags)
    if found.concerns and flags.get("accept") not in ("", found.digest):
        reporter.report({"review": msgspec.to_builtins(found)})
        return None
    consent.remember(paths, sources)
    return settings


async def run(paths: RoomPaths, reporter: StartReporter, flags: dict[str, str]) -> None:
    """Run the room until it is asked to stop, and then end every process that it started."""
    settings = accepted_settings(paths, reporter, flags)
    if settings is None:
        return
    sys.setswitchinterval(0.001)  # The loop waits this long for a busy thread at each system call.
    room = Room(paths, settings)
    if "size" in flags:
        columns, rows = map(int, flags["size"].split("x"))
        Emulator.first_appearance = UserTerminal(bytes.fromhex(flags["answers"])).appearance()
        size_first_panes(room.operating.dispatcher.state, room.operating.view, columns, rows)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, room.core.lifetime.stop)
    processes.become_subreaper()
    await processes.end_marked(MARK_VARIABLE, str(paths.state))
    try:
        use_ssh_agent(paths, os.environ.get("SSH_AUTH_SOCK"))
        await room.open(fresh="fresh" in flags, to_be_shown="size" in flags)
        reporter.report({})
        gc.freeze()
        gc.enable()
        await room.core.lifetime.wait_for_stop()
    finally:
        await room.close()
        await processes.end_descendants()
        paths.runtime("ssh").unlink(missing_ok=True)


def main() -> None:
    config, report_fd, lock_fd, start_lock_fd, *flags = sys.argv[1:]
    system.allow_enough_files()
    for fd in (report_fd, lock_fd, start_lock_fd):
        os.set_inheritable(int(fd), False)
    reporter = StartReporter(int(report_fd), int(start_lock_fd))
    paths = RoomPaths(Path(config))
    logging.raiseExceptions = False  # A log that cannot be written cannot say so either.
    logging.basicConfig(
        handlers=[RotatingFileHandler(paths.log, maxBytes=2 << 20, backupCount=1)],
        format="%(asctime)s %(levelname)s %(name)s: %(message)s",
    )
    try:
        asyncio.run(run(paths, reporter, dict(flag.partition("=")[::2] for flag in flags)))
    except RoomError as error:
        reporter.report({"error": str(error), "status": error.status})
    except OSError as error:
        reporter.report({"error": explain(error, paths.state), "status": 1})
        log.error("The room failed: %r", error)
    except Exception as error:
        log.exception("The room failed")
        reporter.report({"error": f"The room failed: {error}\nSee {paths.log}", "status": 1})
    else:
        if paths.is_demo:
            shutil.rmtree(paths.root.parent, ignore_errors=True)
            shutil.rmtree(paths.state, ignore_errors=True)
    logging.shutdown()
    os._exit(0)  # All is stored. `down` waits for the lock, so freeing each object only delays it.
