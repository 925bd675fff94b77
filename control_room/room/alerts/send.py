"""Taking an alert beyond the terminal: to the desktop, a command of the user's, or a channel."""

from __future__ import annotations

import os
import subprocess

from control_room.base import system, workers
from control_room.base.background import Tasks, Warn
from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.base.text import clean, excerpt
from control_room.config.current import CurrentSettings
from control_room.model import SYSTEM
from control_room.model.events import Alert
from control_room.room.channels.chat import Chats

_PATIENCE = 30


class AlertSender:
    """Passes an alert to the desktop, to `alerts.command` and to `alerts.channel`."""

    def __init__(
        self, paths: RoomPaths, settings: CurrentSettings, chats: Chats, tasks: Tasks, warn: Warn
    ) -> None:
        self._paths = paths
        self._settings = settings
        self._chats = chats
        self._tasks = tasks
        self._warn = warn

    def send(self, alert: Alert, *, desktop: bool) -> None:
        """Send an alert in the background. A failure becomes a warning."""
        self._tasks.start(self._send(alert, desktop=desktop))

    async def _send(self, alert: Alert, *, desktop: bool) -> None:
        settings, room, text = self._settings.value.alerts, self._paths.name, clean(alert.text)
        problems = []
        if desktop and settings.desktop:
            # A machine with no desktop is no fault, so a failure is not reported.
            argv = system.notification(f"Control Room: {room}", text)
            await workers.PROGRAMS.run(_run, argv, {}, "/")
        if settings.command:
            env = {"ALERT_ROOM": room, "ALERT_KINDS": " ".join(alert.kinds), "ALERT_TEXT": text}
            argv = ["/bin/sh", "-c", settings.command]
            if failure := await workers.PROGRAMS.run(_run, argv, env, str(self._paths.root)):
                problems.append(f"alerts.command failed: {failure}")
        # A channel with a transport has been shown the request itself.
        if settings.channel and not {"approval", "budget", "inbox"}.issuperset(alert.kinds):
            try:
                await self._chats.open(settings.channel, SYSTEM).reply(text)
            except RoomError as error:
                problems.append(f"An alert did not reach alerts.channel: {error}")
        self._warn("alerts", " ".join(problems) or None)


def _run(argv: list[str], env: dict[str, str], cwd: str) -> str | None:
    try:
        done = subprocess.run(
            argv,
            env=os.environ | env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=_PATIENCE,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = excerpt(done.stderr.decode(errors="replace"), 200)
    return f"status {done.returncode}. {said}" if done.returncode else None
