"""Drives a CLI that the user describes under `profiles:`.

It is a generic agent whose dialogs we can read. One that has stood still for a moment becomes a
request. Its keys are pressed only if, when the decision comes, the screen down to the end of the
dialog is what it was and the person has not typed. Otherwise the request is withdrawn.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from msgspec import Struct

from control_room.agents.generic import QUIET, Generic
from control_room.agents.limits import Limit
from control_room.agents.profile import LaunchSetup, in_dialog
from control_room.agents.status import AgentStatus
from control_room.base.background import Tasks
from control_room.config.profiles import DialogSettings, ProfileSettings, key_bytes
from control_room.model import Json
from control_room.store.connection import StoreError

_FRAME = " \n│┃|─━╭╮╰╯┌┐└┘"


class ShownDialog(Struct, frozen=True):
    """Holds a described dialog that is on the screen."""

    dialog: DialogSettings
    input: Json
    context: str
    """The screen down to the end of the dialog, which tells it from the next one like it."""


def find_dialog(dialogs: Sequence[DialogSettings], views: Sequence[str]) -> ShownDialog | None:
    """Return the dialog with which one of these texts ends, or None.

    A dialog that other text follows has already been answered.
    """
    for dialog in dialogs:
        pattern = re.compile(dialog.match, re.MULTILINE)
        for view in views:
            # Rows come without their last spaces, and a prompt's pattern often ends with one.
            for text in (view.rstrip(), view.rstrip() + " "):
                found = next(reversed(list(pattern.finditer(text))), None)
                if found and not text[found.end() :].strip(_FRAME):
                    fields = {k: v.strip() for k, v in found.groupdict().items() if v is not None}
                    input = fields or {"prompt": found[0].strip()}
                    return ShownDialog(dialog, input, text[: found.end()].strip())
    return None


class Described(Generic):
    """Turns the dialogs of a generic agent into requests, and answers them by key."""

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._settings = setup.described or ProfileSettings()
        self._limit = Limit(setup)
        self._tasks = Tasks()
        self._seen: ShownDialog | None = None
        self._seen_since = 0.0
        self._asking: asyncio.Task[None] | None = None
        self._dialog_typed_in: Json | None = None
        """The input of a dialog that the person has typed in, and so moved the choice of."""
        self._asked = False

    def edit_note(self, tool: str) -> str | None:
        return (
            f"{self.setup.settings.cli} is answered by key, so it is told no reason. "
            "If you edit this, its call is refused and yours is not run."
        )

    def read(self) -> AgentStatus:
        if self._shown_dialog():
            return replace(in_dialog(), recheck_after=None if self._asked else QUIET)
        return self._limit.apply_to(super().read())

    def observe(self, status: AgentStatus) -> None:
        self._limit.lift_if_due()
        super().observe(status)
        self._follow(self._shown_dialog())

    def typed(self) -> None:
        super().typed()
        self._limit.lift()
        if self._seen:
            self._dialog_typed_in = self._seen.input
            self._withdraw()

    def close(self) -> None:
        super().close()
        self._tasks.cancel()
        self._limit.lift()

    def _occupied(self) -> bool:
        return super()._occupied() or self._shown_dialog() is not None

    def _shown_dialog(self) -> ShownDialog | None:
        rows = dict.fromkeys((self.pane.cursor[1], self.pane.size[1] - 1))
        views = [self.pane.emulator.unwrapped(row) for row in rows]
        return find_dialog(self._settings.dialogs, views)

    def _follow(self, now: ShownDialog | None) -> None:
        if now != self._seen:
            self._withdraw()
            self._seen, self._seen_since, self._asked = now, time.monotonic(), False
            # Without named groups, the input changes with each move of the choice.
            if now is None or (now.input != self._dialog_typed_in and "prompt" not in now.input):
                self._dialog_typed_in = None
        elif now and not self._asked and time.monotonic() - self._seen_since >= QUIET:
            self._asked = True
            if now.dialog.approve and self._dialog_typed_in is None:
                self._asking = self._tasks.start(self._ask(now))

    def _withdraw(self) -> None:
        if self._asking:
            self._asking.cancel()
            self._asking = None

    async def _ask(self, shown: ShownDialog) -> None:
        dialog, typed = shown.dialog, self.pane.last_input
        try:
            decision = await self.setup.host.ask(dialog.tool, shown.input, str(self.setup.cwd))
        except StoreError:
            return  # The room warns of that, and the dialog is left to the person.
        if decision.behavior == "withdrawn":
            return
        if self._shown_dialog() == shown and self.pane.last_input == typed:
            allowed = decision.behavior == "allow" and decision.input is None
            # In one write, since the first key may change what we could check the next against.
            self.pane.write(b"".join(map(key_bytes, dialog.approve if allowed else dialog.deny)))

    def _end_turn(self) -> None:
        shown = self.pane.emulator.unwrapped(self.pane.cursor[1])
        # Above the last message may be a limit that has ended.
        reply = shown.rpartition("Relay message from")[2].partition("\n")[2]
        if self._settings.limit and re.search(self._settings.limit, reply, re.MULTILINE):
            self._limit.hit(reply)
            asyncio.get_running_loop().call_soon(self.setup.changed)
            self.setup.host.turn_ended("error", "")
        else:
            super()._end_turn()
