"""Drives any program that has a prompt.

A program that reports its state by OSC 7501 is believed. Any other is idle when it is quiet, with
its `ready` pattern on the cursor's row and nothing after it.
"""

from __future__ import annotations

import asyncio
import re
import time

from control_room.agents.pasted import paste
from control_room.agents.profile import (
    STARTING,
    TYPING_PAUSE,
    WORKING,
    LaunchSetup,
    Profile,
    in_dialog,
)
from control_room.agents.screen_waiter import ScreenWaiter
from control_room.agents.shell_guard import AT_SHELL
from control_room.agents.status import AgentStatus
from control_room.base import system
from control_room.config.profiles import ProfileSettings

BARE_PROMPT = r"^\s*(?:[>❯›»]{1,3}|[$%#])\s*$"
QUIET = 0.2
ENTER_DELAY = 0.2
"""Some programs take an Enter that comes right after text for a newline in it."""
ECHO_WAIT = 0.3
SECOND_ENTER = 1.0
START_UP = 5.0
ECHO = 0.3
"""Output this soon after the operator's key is taken for its echo, not for work."""
_PIECE = 500
_ECHO_TRIES = 20
_PADDING = " │┃|"


class Generic(Profile):
    """Reads a program's state from its reports or its screen, and types messages into it."""

    reads_screen = True

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        described = setup.described or ProfileSettings()
        self._ready = re.compile(setup.settings.ready or described.ready or BARE_PROMPT)
        self._enter_delay = ENTER_DELAY if described.enter_delay is None else described.enter_delay
        self._was_ready = False
        self._empty_row: str | None = None
        """The cursor's row as it last looked with no draft in it."""
        self._touched = False
        self._submitted: tuple[str, float] | None = None
        self._in_turn = False
        self._waiter = ScreenWaiter(setup.changed)
        self._gone = False

    def reported(self, fields: dict[str, str]) -> None:
        if fields.get("state") == "working":
            # What was typed after the Enter that began this turn is a draft.
            if self.report.get("state") != "working" and self.pane.entered:
                self._touched = False
            self._take_receipt()
        super().reported(fields)

    def typed(self) -> None:
        self._touched = True

    def read(self) -> AgentStatus:
        state = self.report.get("state")
        if state == "working":
            return WORKING
        if state == "blocked":
            return in_dialog()
        if state in ("idle", "done", "error"):
            drafted = self._touched and self._row() != self._empty_row and not self._at_prompt()
            return self.idle(draft=drafted)
        return self._read_screen()

    def _read_screen(self) -> AgentStatus:
        now = time.monotonic()
        early = not self._was_ready and now - self.started < START_UP
        if (left := self.pane.last_output + QUIET - now) > 0:
            if early:
                return AgentStatus("starting", "", STARTING.obstacle, left)
            if self.pane.last_output - self.pane.last_input < ECHO and not self._in_turn:
                return AgentStatus("unknown", "typing", "is being typed into", left)
            return AgentStatus("working", "", WORKING.obstacle, left)
        if self._at_prompt():
            return self.idle(draft=False)
        if self._touched and self._empty_row and self._row().startswith(self._empty_row):
            return self.idle(draft=True)
        if early:
            return AgentStatus("starting", "", STARTING.obstacle, self.started + START_UP - now)
        return AgentStatus("unknown", "", "is not at its prompt")

    def observe(self, status: AgentStatus) -> None:
        self._waiter.saw_change()
        if status.detail == AT_SHELL:
            self.report = {}  # It is about an agent that has left the terminal.
        if status.state != "idle" or status.detail == "draft":
            return
        self._was_ready = True
        if status.obstacle is None:
            self._touched = False
            if not self._submitted and not self._holds_a_message():
                self._empty_row = self._row()
        if self._submitted and self.pane.last_output > self._submitted[1] and self._at_prompt():
            self._take_receipt()
        if self._in_turn:
            self._in_turn = False
            self._end_turn()

    def _end_turn(self) -> None:
        self.setup.host.turn_ended("error" if self.report.get("state") == "error" else "ok", "")

    async def hand_over(self, text: str) -> None:
        before, typed, line_mode = self.pane.text(), self.pane.last_input, self.pane.line_mode
        self._submitted = None
        keys = keystrokes(text, bracketed=self.pane.bracketed_paste, line_mode=line_mode)
        self.pane.write(keys)

        def echoed() -> bool:
            touched = self.pane.last_input != typed
            left = moved_on(self._row(), text, at_prompt=self._at_prompt(), touched=touched)
            return self._ends_with(text) and not left

        def in_place() -> bool:
            hidden = self.pane.text() == before or "paste" in self._row().lower()
            return not self._occupied() and (echoed() or (hidden and self.pane.last_input == typed))

        # The pause counts from the echo: a slow program would read text and Enter in one piece.
        for _ in range(_ECHO_TRIES):
            if await self._waiter.until(lambda: self._gone or echoed(), ECHO_WAIT):
                break
            if not self.pane.line_mode or len(keys) < system.LONGEST_LINE or self._occupied():
                break
            self.pane.write(b" ")  # The kernel holds back the end of a long echo until more comes.
        await asyncio.sleep(0 if line_mode else self._enter_delay)
        while True:
            await self._waiter.until(lambda: self._gone or in_place() or not self.read().obstacle)
            # Our Enter would send the operator's last keys too, if they are not on the screen yet.
            if (unseen := self.pane.last_input + TYPING_PAUSE - time.monotonic()) <= 0:
                break
            await asyncio.sleep(unseen)
        if self._gone or not in_place():
            return  # Something swallowed the text. With no receipt, it is sent again.
        self._submitted = text, time.monotonic()
        self.pane.write(b"\r")
        if self.report and not line_mode:
            await self._enter_again(text, typed)

    async def _enter_again(self, text: str, typed: float) -> None:
        """Press Enter again if the program still reports that it is idle, and shows our text.

        A program that reports nothing may be silently at work, and would keep a second Enter for
        its next dialog. It gets `enter_delay` instead.
        """
        if await self._waiter.until(lambda: self._gone or not self._submitted, SECOND_ENTER):
            return
        waiting = not self._occupied() and not self._at_prompt() and self._ends_with(text)
        if waiting and self.pane.last_input == typed:
            self.pane.write(b"\r")

    def close(self) -> None:
        self._gone = True
        self._waiter.saw_change()

    def _occupied(self) -> bool:
        return self.report.get("state") in ("working", "blocked") or bool(self.guard.shell())

    def _take_receipt(self) -> None:
        if self._submitted:
            text, self._submitted = self._submitted[0], None
            self._in_turn = True
            self.setup.host.prompted(text)

    def _row(self) -> str:
        x, y = self.pane.cursor
        return self.pane.line(y, faint=False).ljust(x)

    def _at_prompt(self) -> bool:
        row = self._row()
        found = self._ready.search(row) or self._ready.search(row.rstrip())
        return found is not None and not row[found.end() :].strip(_PADDING)

    def _holds_a_message(self) -> bool:
        return "Relay message from" in self._row()

    def _ends_with(self, text: str) -> bool:
        """Return whether the screen up to the cursor ends with this text, however it wrapped."""
        y = self.pane.cursor[1]
        shown = "".join(self.pane.line(row) for row in range(y + 1))
        return _letters(shown).endswith(_letters(text)[-12:])


def keystrokes(text: str, *, bracketed: bool, line_mode: bool) -> bytes:
    """Return the bytes that type a message, without its Enter."""
    if line_mode or not bracketed:
        # Each line would be an input of its own, and only the first has our header.
        text = re.sub(r"\s*\n\s*|\t", " ", text)
    data = paste(text) if bracketed else text.encode()
    if not line_mode or len(data) < system.LONGEST_LINE:
        return data
    # The kernel drops the rest of a long line. Ctrl+D passes on what it has, without ending it.
    return b"\x04".join(data[at : at + _PIECE] for at in range(0, len(data), _PIECE))


def moved_on(row: str, text: str, *, at_prompt: bool, touched: bool) -> bool:
    """Return whether the cursor's row is a new input, with our text abandoned above it.

    An Enter there would send an empty prompt or the operator's own, and pass for a receipt.
    """
    ends_alike = row.rstrip(_PADDING)[-1:] == text.rstrip(_PADDING + "\n")[-1:]
    return (at_prompt or not ends_alike) if touched else (at_prompt and not ends_alike)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
