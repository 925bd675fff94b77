"""Carries out decisions in Copilot CLI's permission dialogs.

A hook could allow a call, but that would override the user's own `--deny-tool`, and the hook also
runs for calls that need no approval. A dialog opens only for a call that Copilot would ask about.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from control_room.agents.copilot import screen
from control_room.agents.copilot.events import Prompt
from control_room.agents.pasted import paste
from control_room.agents.screen_waiter import ScreenWaiter
from control_room.base.text import clean
from control_room.terminal import encode
from control_room.terminal.input import Key
from control_room.terminal.pane import Pane

_TAKES_KEYS_AFTER = 0.15
_KEY_SHOWS_WITHIN = 2.0
"""How long an answer of the operator's may take to reach the record."""
_REDRAWS_WITHIN = 5.0
_MOST_TRIES = 3


class Dialogs:
    """Answers each dialog once it is the one on the screen."""

    def __init__(self, pane: Pane, waiter: ScreenWaiter, waiting: Callable[[], list[Prompt]]):
        self._pane = pane
        self._waiter = waiter
        self._waiting = waiting
        self._answered: str | None = None
        """The text of the dialog that got our last key. It may outlast its prompt on the screen."""
        self.answering: set[Prompt] = set()
        """The dialogs that we are about to close, and that therefore do not need the person."""

    def observe(self) -> None:
        """Forget the last dialog once it has left the screen, since the next may look the same."""
        if self._answered is not None and screen.read_dialog(self._pane.text()) is None:
            self._answered = None

    async def allow(self, prompt: Prompt, since: float) -> None:
        """Choose Yes. `since` is when the dialog became known."""
        await self._answer(prompt, since, None)

    async def refuse(self, prompt: Prompt, since: float, reason: str) -> bool:
        """Choose No, and return whether the model is left to be told why."""
        return await self._answer(prompt, since, reason)

    async def _answer(self, prompt: Prompt, since: float, reason: str | None) -> bool:
        try:
            for _ in range(_MOST_TRIES):  # A key that comes as a dialog opens can be lost.
                dialog = await self._wait_until_shown(prompt, since)
                if dialog is None:
                    break
                self._answered = dialog.text
                if reason is None:
                    self._pane.write((dialog.allow_key or "").encode())
                elif dialog.reason_key and not dialog.takes_reason:
                    await self._give_reason(dialog.reason_key, reason)
                else:
                    self._pane.write(encode.key(self._pane.emulator, Key("escape")))
                    return True  # This ends the turn.
                await self._waiter.until(lambda: prompt not in self._waiting(), _REDRAWS_WITHIN)
                if reason is None and self._waiting() != [prompt]:
                    break  # If the first Yes is only late, a second would go to the next dialog.
            return False
        finally:
            self.answering.discard(prompt)
            self._waiter.look_again()

    async def _wait_until_shown(self, prompt: Prompt, since: float) -> screen.Dialog | None:
        """Return the prompt's dialog once a key may go to it, or None if it has been answered."""

        def settled() -> bool:
            return prompt not in self._waiting() or self._shown(prompt, since) is not None

        def is_new() -> bool:
            dialog = screen.read_dialog(self._pane.text())
            return dialog is None or dialog.text != self._answered

        self.answering.add(prompt)
        while True:
            if not await self._waiter.until(settled, _REDRAWS_WITHIN):
                self.answering.discard(prompt)  # Something is in the way, and needs the person.
                self._waiter.look_again()
                await self._waiter.until(settled)
            await self._waiter.until(is_new, _REDRAWS_WITHIN)
            typed = self._pane.last_input
            await asyncio.sleep(
                max(_TAKES_KEYS_AFTER, typed + _KEY_SHOWS_WITHIN - time.monotonic())
            )
            if settled() and self._pane.last_input == typed:
                return self._shown(prompt, since)

    def _shown(self, prompt: Prompt, since: float) -> screen.Dialog | None:
        """Return the dialog on the screen if it is this prompt's, or else None.

        In a small pane the subject may be cut short. Then it must be the only one that it can be.
        """
        dialog, waiting = screen.read_dialog(self._pane.text()), self._waiting()
        if dialog is None or waiting[:1] != [prompt] or not (dialog.allow_key or dialog.reason_key):
            return None
        alone = len(waiting) == 1 and self._pane.last_input < since
        return dialog if alone or dialog.shows(prompt.subject) else None

    async def _give_reason(self, key: str, reason: str) -> None:
        """Type a reason into the dialog. Enter goes only to a No that is seen to be chosen."""
        typed = self._pane.last_input

        def chosen() -> bool:
            dialog = screen.read_dialog(self._pane.text())
            return dialog is not None and dialog.takes_reason

        self._pane.write(key.encode())
        if await self._waiter.until(chosen, _REDRAWS_WITHIN) and self._pane.last_input == typed:
            self._pane.write(paste(" ".join(clean(reason).split())) + b"\r")
