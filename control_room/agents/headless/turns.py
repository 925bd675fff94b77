"""Opens, times and ends the turns of an agent whose pane is read-only.

It is idle whenever no turn is open and no limit holds its mail. Taking a message is the receipt.
"""

from __future__ import annotations

import asyncio
import logging
import time

from control_room.agents.headless import display
from control_room.agents.limits import Limit
from control_room.agents.profile import WORKING, Ending, LaunchSetup, Profile
from control_room.agents.status import AgentStatus
from control_room.base.background import Tasks, Wakeup
from control_room.base.durations import seconds
from control_room.base.errors import RoomError
from control_room.model import Json
from control_room.model.turns import Usage

log = logging.getLogger(__name__)
Outcome = tuple[Ending, str]

_CANCEL_KEYS = (b"\x1b", b"\x03")


class TurnByTurn(Profile):
    """Serves as the base of the profiles that have no program in their pane."""

    reports_text = True

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self.tasks = Tasks()
        self._early_end: asyncio.Future[Outcome] | None = None
        """Exists while a turn is open, and gets a result if that turn has to end early."""
        self._blocked = False
        self._clock = Wakeup()
        self.limit = Limit(setup)

    @property
    def holds_turn(self) -> bool:
        return True

    # Life

    async def start(self, argv: list[str], env: dict[str, str]) -> None:
        self.pane.on_keys = self._pressed
        self.pane.emulator.feed(b"\x1b[?25l")
        self.pane.show(f"Headless, {self.setup.settings.mode}. This pane is read-only.", "0;2")
        self.pane.show("Esc or Ctrl+C cancels a turn.", "0;2")

    def close(self) -> None:
        self.tasks.cancel()
        self.limit.lift()
        if self._early_end:
            self.tell([{"kind": "error", "error": "The agent was stopped during this turn."}])
        self._early_end = None

    def read(self) -> AgentStatus:
        return WORKING if self._early_end else self.limit.apply_to(AgentStatus("idle"))

    def observe(self, status: AgentStatus) -> None:
        self._blocked = status.state == "blocked"
        self._clock.wake()
        self.limit.lift_if_due()

    def interrupt(self) -> None:
        self.cancel()

    def cancel(self) -> bool:
        """Stop the open turn. Return False if there was none."""
        self._stop_with(("interrupted", "The operator cancelled this turn."))
        return self._early_end is not None

    def _pressed(self, keys: bytes) -> None:
        if keys in _CANCEL_KEYS:
            self.cancel()
        else:
            self.limit.lift()
            self.limit.skip_pause()
            self.setup.changed()

    def _stop_with(self, outcome: Outcome) -> None:
        if self._early_end and not self._early_end.done():
            self._early_end.set_result(outcome)

    # A turn

    async def hand_over(self, text: str) -> None:
        self._early_end = asyncio.get_running_loop().create_future()
        self.setup.host.prompted(text)
        self.show(display.prompt(text))
        self.tasks.start(self._turn(text, self._early_end))
        self.setup.changed()

    async def _turn(self, prompt: str, early_end: asyncio.Future[Outcome]) -> None:
        await self.setup.host.checkpoint_taken()
        timer = self.tasks.start(self._enforce_timeout())
        try:
            status, text = await self.carry_out(prompt, early_end)
        except RoomError as error:
            status, text = "error", str(error)
        except OSError as error:
            status, text = "error", f"Cannot run {self.command()[0]}: {error}."
        except Exception as error:  # An open turn would keep its queue waiting for ever.
            log.exception("A headless turn failed")
            await self.pane.stop()
            status, text = "error", f"The room failed ({error!r}). Its log has the details."
        timer.cancel()
        usage = await self.setup.host.meter.take()
        self._early_end = None

        async def measure() -> Usage | None:
            return usage

        ok = status == "ok"
        self.tell([{"kind": "done", "reply": text} if ok else {"kind": "error", "error": text}])
        self.setup.host.turn_ended(status, text, measure)
        self.setup.changed()

    async def carry_out(self, prompt: str, early_end: asyncio.Future[Outcome]) -> Outcome:
        """Carry out a turn. If `early_end` gets a result first, stop and return that."""
        raise NotImplementedError

    def forget_session(self) -> None:
        """Drop a conversation that could not be resumed, and tell the operator."""
        text = f"{self.setup.name}'s conversation could not be resumed, so it starts afresh."
        self.setup.host.keep_session(None)
        self.setup.host.warn("session", text)
        self.pane.show(text, display.WARNING)

    async def _enforce_timeout(self) -> None:
        """Stop the turn at its `timeout`. Time spent waiting for the operator does not count."""
        limit = self.setup.settings.timeout
        left = seconds(limit)
        while left > 0:
            since, blocked = time.monotonic(), self._blocked
            await self._clock.wait(None if blocked else left)
            left -= 0 if blocked else time.monotonic() - since
        advice = f"To allow more, raise {self.setup.name}'s `timeout` in the room's file."
        self._stop_with(("error", f"The turn was stopped after {limit}. {advice}"))

    def tell(self, events: list[Json]) -> None:
        host = self.setup.host
        for event in events:
            if event["kind"] == "init":
                host.keep_session(event["sessionId"])
            elif event["kind"] == "text":
                host.said(event["text"])
            self.show(self.lines_for(event))
            host.turn_event(event)

    def lines_for(self, event: Json) -> display.Shown:
        return display.event(event)

    def show(self, shown: display.Shown) -> None:
        for text, sgr in shown:
            self.pane.show(text, sgr)
