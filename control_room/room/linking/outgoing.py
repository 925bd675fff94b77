"""Keeps the link to one room under `rooms:` up, and connects again whenever it ends."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from control_room.base.background import Wakeup
from control_room.config.rooms import LinkSettings
from control_room.model.links import LinkState
from control_room.room.linking import carrier
from control_room.room.linking.calls import Calls
from control_room.room.linking.frames import Goodbye, Hello
from control_room.room.linking.wire import LinkError, StoppedError, Wire

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
_PAUSE_AFTER_REFUSED_LOGIN = 600.0
_STEADY_AFTER = 10.0


class Outgoing:
    """Runs one entry of `rooms:`. `serve` uses each connection until it raises LinkError."""

    def __init__(
        self,
        name: str,
        settings: LinkSettings,
        folder: Path,
        environment: Callable[[str | None], dict[str, str]],
        serve: Callable[[Outgoing, Wire, Hello], Awaitable[None]],
        changed: Callable[[], None],
    ) -> None:
        self.name = name
        self.settings = settings
        self.state: LinkState = "connecting"
        self.reason = "It is connecting."
        self.hello: Hello | None = None
        """The far room's latest greeting."""
        self.wire: Wire | None = None
        self.calls: Calls | None = None
        self.is_removed = False
        """No entry leads to its room any more. That room is told when `run` is cancelled."""
        self._folder = folder
        self._environment = environment
        self._serve = serve
        self._changed = changed
        self._may_start = True
        self._retry = Wakeup()

    def retry(self, *, may_start: bool) -> None:
        """If the link is down, try now. `may_start` also starts a room that was stopped."""
        if self.state == "down":
            self._may_start |= may_start
            self._retry.wake()

    def mark_up(self, wire: Wire, hello: Hello) -> None:
        self.wire, self.calls, self.hello = wire, Calls(self.name, wire), hello
        self.state, self.reason, self._may_start = "up", "", True
        self._changed()

    async def run(self) -> None:
        clock, pause = asyncio.get_running_loop().time, _FIRST_PAUSE
        while True:
            began, could_start = clock(), self._may_start
            reason = "This room hit a bug. See its log."
            try:
                await self._connect_and_serve()
            except LinkError as error:
                was_up, reason = self.state == "up", str(error)
                if was_up and clock() - began > _STEADY_AFTER:
                    pause = _FIRST_PAUSE
                # A goodbye does not undo a reload that came during this very attempt.
                if isinstance(error, StoppedError) and (was_up or could_start):
                    self._may_start = False
                if isinstance(error, carrier.LoginError):
                    pause = _PAUSE_AFTER_REFUSED_LOGIN
            finally:
                self._mark_down(reason)
            woken = await self._retry.wait(pause)
            pause = _FIRST_PAUSE if woken else min(pause * 2, _LONGEST_PAUSE)

    async def _connect_and_serve(self) -> None:
        env = self._environment(self.settings.ssh)
        connection = carrier.connect(self.settings, self._folder, env, start=self._may_start)
        async with connection as (wire, hello):
            try:
                await self._serve(self, wire, hello)
            except asyncio.CancelledError:
                await wire.say_goodbye(Goodbye(unlinks=self.is_removed))
                raise

    def _mark_down(self, reason: str) -> None:
        if self.calls:
            self.calls.abandon()
        self.wire = self.calls = None
        self.state, self.reason = "down", reason
        self._changed()
