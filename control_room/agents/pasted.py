"""Supports CLIs that take messages by paste, and can edit a call only before asking about it.

No key is safe in the middle of a turn. An agent with `deliver: mid-turn` therefore gets a message
with the result of its next tool call, or by paste if the turn ends first.
"""

from __future__ import annotations

import asyncio
import re
import time
from dataclasses import replace
from typing import NamedTuple

from control_room.agents.grants import Grants, edit_report, same_effect
from control_room.agents.hooked import Hooked, hook_output
from control_room.agents.profile import WORKING, LaunchSetup
from control_room.agents.status import AgentStatus
from control_room.agents.transcript import Transcript
from control_room.model import Json

LONGEST_MID_TURN_MESSAGE = 4000
"""A CLI may cut a hook's text short, so a longer message waits for the end of the turn."""
_ON_ITS_WAY = "is being handed a message"
_SHOWS_WITHIN = 2.0


class CheckedCall(NamedTuple):
    """Holds what the hook before a tool must answer."""

    input: Json
    """What is to run."""
    refusal: str | None = None
    edited: bool = False
    approved: bool = False
    """Whether the operator has already decided this call."""


class Pasted(Hooked):
    """Serves as the base of the profiles whose CLI is given a message only while it is idle."""

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self.grants = Grants(setup.settings.cli)
        self.transcript = Transcript(self.model_text)
        self.pending_texts: list[str] = []
        """Texts that wait for the next chance to reach the model."""
        self._edits: list[tuple[str, Json]] = []
        self._sending: asyncio.Task[None] | None = None
        self._sent = 0.0

    @staticmethod
    def model_text(line: Json) -> tuple[str, str] | None:
        """Return the id and text of a transcript's line if the model wrote it, or else None."""
        raise NotImplementedError

    def edit_note(self, tool: str) -> str | None:
        hooks = {c.get("hook_event_name") for c in self.open_calls() if c["tool_name"] == tool}
        return None if hooks == {self.before_tool} else self.redo_note

    @property
    def redo_note(self) -> str:
        """Return what a card says if an edit has to be sent back to the model."""
        return (
            f"If you edit this, {self.title}'s call is refused and it is told to make yours, "
            "which is then allowed once."
        )

    # Messages

    def read(self) -> AgentStatus:
        status = super().read()
        if self._sending and status.state == "idle":
            return replace(status, detail="", obstacle=_ON_ITS_WAY)
        if status.obstacle is None:
            left = self._sent + _SHOWS_WITHIN - time.monotonic()
            if self.handed and left > 0:
                return replace(status, obstacle=_ON_ITS_WAY, recheck_after=left)
            return replace(status, obstacle=_ON_ITS_WAY) if self.pending_texts else status
        listening = self.setup.settings.deliver == "mid-turn" and self.hooked and self.busy
        return (
            AgentStatus("working")
            if status == WORKING and listening and not self.pending_texts
            else status
        )

    def observe(self, status: AgentStatus) -> None:
        super().observe(status)
        if (
            self.pending_texts
            and not self._sending
            and self.guard.apply_to(super().read()).obstacle is None
        ):
            self._sending = self.tasks.start(self._send(self.pending_texts.pop(0)))

    async def hand_over(self, text: str) -> None:
        self.pending_texts.append(text)
        self.setup.changed()

    async def submit(self, text: str) -> None:
        """Paste text into the empty box of an idle CLI, and send it."""
        raise NotImplementedError

    async def _send(self, text: str) -> None:
        try:
            if self.guard.apply_to(super().read()).obstacle:
                self.pending_texts.insert(0, text)
            else:
                self.handed = text
                await self.submit(text)
        finally:
            self._sending, self._sent = None, time.monotonic()
        self.setup.changed()

    # Tools

    async def check(self, call: Json) -> CheckedCall:
        """Apply the rules, and any edit that is due, to a call that is about to run."""
        tool, original, cwd = self.call_in_event(call)
        edit = self.grants.replacement(tool, original)
        input = original if edit is None else edit
        match = await self.setup.host.check_rules(tool, input, cwd)
        if match and match.decision == "deny":
            return CheckedCall(input, match.reason)
        approved = self.grants.take(tool, input)
        if match and not approved:
            decision = await self.ask(call)
            if decision.behavior != "allow":
                return CheckedCall(input, decision.explanation())
            approved, input = True, original if decision.input is None else decision.input
        edited = input != original
        if edited:
            self.report_edit(tool, input)
        return CheckedCall(input, edited=edited, approved=approved)

    def report_edit(self, tool: str, input: Json) -> None:
        """Have the model told, with this call's result, that it is the operator's version."""
        self._edits.append((tool, input))

    def after_tool(self, name: str, call: Json) -> Json:
        """Answer the hook after a tool with what the model should read along with the result."""
        tool, input, _ = self.call_in_event(call)
        notes = []
        for edit in self._edits:
            if edit[0] == tool and same_effect(tool, edit[1], input, self.setup.settings.cli):
                self._edits.remove(edit)
                notes.append(edit_report(edit[1]))
                break
        if (
            self.pending_texts
            and len(self.pending_texts[0]) <= LONGEST_MID_TURN_MESSAGE
            and self.is_main_agent_call(call)
        ):
            notes.append(self.pending_texts.pop(0))
            self.prompted(notes[-1])
        return hook_output(name, additionalContext="\n\n".join(notes)) if notes else {}

    def is_main_agent_call(self, call: Json) -> bool:
        """Return whether this call's result goes to the agent itself, and not to a subagent."""
        return self.busy and "agent_id" not in call

    def forget_approvals(self) -> None:
        self.grants.clear()
        self._edits.clear()


def escape_mentions(text: str) -> str:
    """Escape each `@` that starts a word, which would have the CLI attach files past any rule."""
    return re.sub(r"(?<![^\s\ufeff])@", r"\\@", text)


def paste(text: str) -> bytes:
    """Return a text as one bracketed paste.

    The final space keeps a last `\\` or `@word` from consuming the Enter.
    """
    return b"\x1b[200~" + text.encode() + b" \x1b[201~"
