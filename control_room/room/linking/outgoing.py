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
from control_room.room.linking.frames import Hello
from control_room.room.linking.wire import LinkError, StoppedError, Wire

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
_PAUSE_AFTER_REFUSED_LOGIN = 600.0
_STEADY_AFTER = 10.0


class Outgoing:
    """One entry of `rooms:`. `serve` uses each connection until it raises LinkError."""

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
            began, env = clock(), self._environment(self.settings.ssh)
            try:
                async with carrier.connect(
                    self.settings, self._folder, env, start=self._may_start
                ) as (wire, hello):
                    try:
                        await self._serve(self, wire, hello)
                    finally:
                        self._let_go()
            except LinkError as error:
                if self.state == "up" and clock() - began > _STEADY_AFTER:
                    pause = _FIRST_PAUSE
                if isinstance(error, StoppedError):
                    self._may_start = False
                if isinstance(error, carrier.LoginError):
                    pause = _PAUSE_AFTER_REFUSED_LOGIN
                self.state, self.reason = "down", str(error)
                self._changed()
            woken = await self._retry.wait(pause)
            pause = _FIRST_PAUSE if woken else min(pause * 2, _LONGEST_PAUSE)

    def _let_go(self) -> None:
        if self.calls:
            self.calls.abandon()
        self.wire = self.calls = None
