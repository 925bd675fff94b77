"""The profile for Claude Code.

Hooks give turns, receipts and requests. OSC 7501 gives what they miss: an interrupt, and an answer
given in the pane. Messages go through our plugin, or by paste where that did not load. A request
is decided by holding its hook open, never by a key.
"""

from __future__ import annotations

import asyncio
import json
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace

from control_room.agents import claude_screen
from control_room.agents.claude_launch import write_launch_files
from control_room.agents.profile import (
    STARTING,
    WORKING,
    Ending,
    Launch,
    Profile,
    Reading,
    Seat,
    in_dialog,
    paste,
)
from control_room.model import Decision, Json

PLUGIN_WAIT = 3.0
"""How long after start-up a message waits for the plugin before it goes by paste."""
HOOK_WAIT = 8.0
_OWN_SESSION_FLAGS = {"--resume", "-r", "--continue", "-c", "--session-id"}
_NEEDS_ITS_INPUT_BACK = ("AskUserQuestion", "ExitPlanMode")


@dataclass(eq=False)
class _Question:
    """A PermissionRequest hook that is being held open."""

    call: Json
    answer: asyncio.Task[Decision]


class Claude(Profile):
    program = "claude"
    install = "npm install -g @anthropic-ai/claude-code"
    reads_screen = True

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        self._hooked = False
        self._up_since: float | None = None
        self._busy = False
        self._plugin: Callable[[Json], None] | None = None
        self._handed: str | None = None
        self._questions: list[_Question] = []
        self._edits: list[Json] = []

    async def prepare(self) -> Launch:
        seat, settings = self.seat, self.seat.settings
        flags = await asyncio.to_thread(write_launch_files, seat.files, seat.outbox)
        flags += ["--append-system-prompt", seat.instructions]
        flags += ["--permission-mode", settings.permission_mode or "default"]
        if settings.model:
            flags += ["--model", settings.model]
        if _OWN_SESSION_FLAGS.isdisjoint(arg.partition("=")[0] for arg in settings.args):
            resume = ["--resume", seat.session] if seat.session else None
            flags += resume or ["--session-id", str(uuid.uuid4())]
        return Launch(self.command(*flags))

    def lost_session(self) -> bool:
        said = "".join(self.pane.text().split())
        return bool(self.seat.session) and not self._hooked and "Noconversationfound" in said

    # State

    def read(self) -> Reading:
        state = self.report.get("state")
        if state == "blocked":
            return in_dialog(self.report.get("kind", "dialog"))
        # Without OSC 7501, only the title tells of an interrupt.
        if state == "working" or (self._busy and (state or not self.pane.title.startswith("✳"))):
            return WORKING
        box = claude_screen.input_box(
            lambda y: self.pane.line(y, faint=False), self.pane.cursor, self.pane.size[1]
        )
        if box == "absent":
            if self._hooked or self._up_since:
                return Reading("unknown", "in a menu", "has a menu open")
            first_run = claude_screen.first_run_dialog(self.pane.text())
            return in_dialog("first-run dialog") if first_run else STARTING
        if self._plugin and self._hooked:
            return Reading("idle")
        waited = time.monotonic() - (self._up_since or time.monotonic())
        if (left := (PLUGIN_WAIT if self._hooked else HOOK_WAIT) - waited) > 0:
            return replace(STARTING, detail="connecting", again=left)
        return self.idle(draft=box == "draft")

    def observe(self, reading: Reading) -> None:
        if self._up_since is None and (reading.state == "idle" or reading.detail == "connecting"):
            self._up_since = time.monotonic()
        if reading.state == "idle" and not self._hooked:
            self.seat.host.warn(
                "hooks",
                f"{self.seat.name}'s hooks are not arriving, so its prompts show only in its pane. "
                "Look for disableAllHooks in Claude Code's settings.",
            )

    def reported(self, fields: dict[str, str]) -> None:
        before, state = self.report.get("state"), fields.get("state")
        super().reported(fields)
        if before == "blocked" and state != "blocked":
            # A Yes in the pane leaves the hook waiting, so this is the only sign of it.
            self._withdraw(lambda call: "agent_id" not in call)
        if state == "working" and self._handed and not self._hooked:
            self._prompted(self._handed)
        if state in ("idle", "done", "error") and before in ("working", "blocked"):
            self._end_turn("interrupted" if state == "idle" else "ok", "")

    # Messages

    def connect_plugin(self, submit: Callable[[Json], None]) -> Callable[[], None]:
        """The plugin is listening. Call the result when it no longer is."""

        def disconnect() -> None:
            if self._plugin is submit:
                self._plugin = None
                self.seat.changed()

        self._plugin = submit
        self.seat.changed()
        return disconnect

    async def hand_over(self, text: str) -> None:
        self._handed = text
        if self._plugin and self._hooked:
            self._plugin({"text": text})
        else:
            self.pane.write(paste(inert_mentions(text)) + b"\r")

    # Hooks

    async def hook(self, event: Json) -> Json:
        host, name = self.seat.host, event.get("hook_event_name")
        if not self._hooked:
            self._hooked = True
            host.warn("hooks", None)
        answer: Json = {}
        match name:
            case "SessionStart" if event.get("source") == "clear":
                host.keep_session(None)
            case "SessionStart" if event.get("source") == "resume":
                host.keep_session(str(event["session_id"]))
            case "UserPromptSubmit":
                # Only a conversation that has had a prompt can be resumed.
                host.keep_session(str(event["session_id"]))
                self._prompted(str(event.get("prompt", "")))
            case "PermissionRequest":
                answer = await self._ask(event)
            case "PostToolUse" | "PostToolUseFailure":
                answer = self._tool_finished(event)
            case "Stop" | "StopFailure":
                text = event.get("last_assistant_message") or event.get("error") or ""
                self._end_turn("ok" if name == "Stop" else "error", str(text))
        self.seat.changed()
        return {"hookSpecificOutput": {"hookEventName": name, **answer}} if answer else {}

    def _prompted(self, text: str) -> None:
        self._busy, self._handed = True, None
        self.seat.host.prompted(text)

    def _end_turn(self, status: Ending, text: str) -> None:
        if self._busy:
            self._busy = False
            self.seat.host.turn_ended(status, text)

    async def _ask(self, call: Json) -> Json:
        tool, cwd = str(call["tool_name"]), str(call.get("cwd") or self.seat.cwd)
        asking = self.seat.host.ask(tool, call["tool_input"], cwd, call.get("agent_type"))
        question = _Question(call, asyncio.create_task(asking))
        self._questions.append(question)
        try:
            await asyncio.wait([question.answer])
        finally:
            self._questions.remove(question)
            question.answer.cancel()
        if question.answer.cancelled():
            return {}
        decision = question.answer.result()
        if decision.behavior == "withdrawn":
            return {}
        if decision.behavior == "deny":
            return {"decision": {"behavior": "deny", "message": decision.explanation()}}
        if decision.input is None and tool not in _NEEDS_ITS_INPUT_BACK:
            return {"decision": {"behavior": "allow"}}
        if decision.input is not None and tool != "AskUserQuestion":
            self._edits.append({**call, "tool_input": decision.input})
        updated = decision.input or call["tool_input"]
        return {"decision": {"behavior": "allow", "updatedInput": updated}}

    def _tool_finished(self, event: Json) -> Json:
        self._withdraw(lambda call: _same_call(call, event))
        edit = next((call for call in self._edits if _same_call(call, event)), None)
        if edit is None:
            return {}
        self._edits.remove(edit)
        return {
            "additionalContext": "The operator edited this call before approving it. "
            f"It ran with this input instead of yours: {json.dumps(edit['tool_input'])}"
        }

    def _withdraw(self, chosen: Callable[[Json], bool]) -> None:
        for question in self._questions:
            if chosen(question.call):
                question.answer.cancel()


def _same_call(a: Json, b: Json) -> bool:
    return all(a.get(key) == b.get(key) for key in ("tool_name", "tool_input", "agent_id"))


def inert_mentions(text: str) -> str:
    """Escape each `@path`, which the CLI would otherwise attach past any rule."""
    return re.sub(r"(?<![A-Za-z0-9\\])@(?=\S)", r"\\@", text)
