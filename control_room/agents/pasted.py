"""Supports CLIs that take messages by paste, and can edit a call only before asking about it.

No key is safe in the middle of a turn. An agent with `deliver: mid-turn` therefore gets a message
with the result of its next tool call, or by paste if the turn ends first.
"""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from typing import NamedTuple

from control_room.agents.grants import Grants, edit_report, same_effect
from control_room.agents.hooked import Hooked, specific
from control_room.agents.profile import WORKING, LaunchSetup, Reading
from control_room.agents.transcript import Transcript
from control_room.model import Json

LONGEST_ASIDE = 4000
"""A CLI may cut a hook's text short, so a longer message waits for the end of the turn."""
_ON_ITS_WAY = "is being handed a message"
_SHOWS_WITHIN = 2.0


class Verdict(NamedTuple):
    """Holds what the hook before a tool must answer."""

    input: Json
    """What is to run."""
    refusal: str | None = None
    edited: bool = False
    approved: bool = False
    """Whether the operator has already decided this call."""


class Pasted(Hooked):
    """Serves as the base of the profiles for Codex and Gemini CLI."""

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self.grants = Grants()
        self.transcript = Transcript(self.piece)
        self.parcels: list[str] = []
        """Texts that wait for the next chance to reach the model."""
        self._edits: list[tuple[str, Json]] = []
        self._sending: asyncio.Task[None] | None = None
        self._sent = 0.0

    @staticmethod
    def piece(line: Json) -> tuple[str, str] | None:
        """Return the id and text of a transcript's line if the model wrote it, or else None."""
        raise NotImplementedError

    def edit_note(self, tool: str) -> str | None:
        hooks = {c.get("hook_event_name") for c in self.open_calls() if c["tool_name"] == tool}
        if hooks == {self.before_tool}:
            return None
        return (
            f"If you edit this, {self.title}'s call is refused and it is told to make yours, "
            "which is then allowed once."
        )

    # Messages

    def read(self) -> Reading:
        reading = super().read()
        if self._sending and reading.state == "idle":
            return replace(reading, detail="", obstacle=_ON_ITS_WAY)
        if reading.obstacle is None:
            left = self._sent + _SHOWS_WITHIN - time.monotonic()
            if self.handed and left > 0:
                return replace(reading, obstacle=_ON_ITS_WAY, again=left)
            return replace(reading, obstacle=_ON_ITS_WAY) if self.parcels else reading
        listening = self.setup.settings.deliver == "mid-turn" and self.hooked and self.busy
        return (
            Reading("working") if reading == WORKING and listening and not self.parcels else reading
        )

    def observe(self, reading: Reading) -> None:
        super().observe(reading)
        if self.parcels and not self._sending and self.guard.over(super().read()).obstacle is None:
            self._sending = self.tasks.start(self._send(self.parcels.pop(0)))

    async def hand_over(self, text: str) -> None:
        self.parcels.append(text)
        self.setup.changed()

    async def submit(self, text: str) -> None:
        """Paste text into the empty box of an idle CLI, and send it."""
        raise NotImplementedError

    async def _send(self, text: str) -> None:
        try:
            if self.guard.over(super().read()).obstacle:
                self.parcels.insert(0, text)
            else:
                self.handed = text
                await self.submit(text)
        finally:
            self._sending, self._sent = None, time.monotonic()
        self.setup.changed()

    # Tools

    async def check(self, call: Json) -> Verdict:
        """Apply the rules, and any edit that is due, to a call that is about to run."""
        tool, original, cwd = self.parts(call)
        edit = self.grants.replacement(tool, original)
        input = original if edit is None else edit
        objection = await self.setup.host.vet(tool, input, cwd)
        if objection and objection.decision == "deny":
            return Verdict(input, objection.reason)
        approved = self.grants.take(tool, input)
        if objection and not approved:
            decision = await self.ask(call)
            if decision.behavior != "allow":
                return Verdict(input, decision.explanation())
            approved, input = True, original if decision.input is None else decision.input
        edited = input != original
        if edited:
            self._edits.append((tool, input))
        return Verdict(input, edited=edited, approved=approved)

    def after_tool(self, name: str, call: Json) -> Json:
        """Answer the hook after a tool with what the model should read along with the result."""
        tool, input, _ = self.parts(call)
        notes = []
        for edit in self._edits:
            if edit[0] == tool and same_effect(tool, edit[1], input):
                self._edits.remove(edit)
                notes.append(edit_report(edit[1]))
                break
        if self.parcels and len(self.parcels[0]) <= LONGEST_ASIDE and self.leads(call):
            notes.append(self.parcels.pop(0))
            self.prompted(notes[-1])
        return specific(name, additionalContext="\n\n".join(notes)) if notes else {}

    def leads(self, call: Json) -> bool:
        """Return whether this call's result goes to the agent itself, and not to a subagent."""
        return self.busy and "agent_id" not in call

    def forget_approvals(self) -> None:
        self.grants.clear()
        self._edits.clear()
