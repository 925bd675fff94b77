"""Drives Qwen Code in a pane.

Hooks give turns, receipts and requests, and the title and the screen give the rest of its state. A
message is a line in a file that it watches, so a draft stays as it is. A request is decided by
holding its hook open, never by a key. Unlike Claude Code, it asks for permission first and runs
`PreToolUse` afterwards, and only the first of these can edit a call.
"""

from __future__ import annotations

import asyncio
import json
import time
from dataclasses import replace
from pathlib import Path

import aiofiles

from control_room.agents.grants import Grants, redo_request
from control_room.agents.hooked import CONNECTING, MENU, hook_output
from control_room.agents.limits import is_refusal
from control_room.agents.pasted import Pasted, escape_mentions
from control_room.agents.profile import STARTING, WORKING, Ending, Launch, LaunchSetup, in_dialog
from control_room.agents.qwen import record, screen, settings
from control_room.agents.returned_message import ReturnedMessage
from control_room.agents.screen_waiter import ScreenWaiter
from control_room.agents.status import AgentStatus
from control_room.agents.transcript import Transcript
from control_room.config.settings import INHERIT
from control_room.model import Json
from control_room.vendors import tool_spec
from control_room.vendors.qwen import SPEC

IN_SHELL_MODE = AgentStatus("idle", "shell mode", "is in shell mode")
_SESSION_STARTS_WITHIN = 30.0
_TAKES_IT_WITHIN = 20.0
_QUITS_WITHIN = 2.0
"""A second Ctrl+C this soon after the first would quit the CLI."""
_CLEAR_LINE = b"\x15\x7f"


class Qwen(Pasted):
    """Launches Qwen Code, reads its state and answers its hooks."""

    session_gone = ("No saved session found",)
    model_hooks = (*Pasted.model_hooks, "PermissionRequest")

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._input_file = setup.files / "input.jsonl"
        self._defaults = Path()
        self._waiter = ScreenWaiter(setup.changed)
        self._joined = Transcript(record.joined_prompt)
        self._returned = ReturnedMessage()
        self._unread: str | None = None
        """Our last message, until a hook or the record shows that the CLI has taken it."""
        self._prompt: Json = {}
        """The event of the prompt that opened the latest turn."""
        self._to_redo = Grants(SPEC.name)
        """The edited calls that the model has been told to make."""
        self._interrupted = 0.0
        self._submitted = ("", 0.0)
        """Our last message, and when it was put in the input file."""

    async def prepare(self) -> Launch:
        setup, mode = self.setup, self.setup.settings.permission_mode
        self._defaults = await asyncio.to_thread(settings.write_defaults, setup)
        await self._write_input("")
        flags = [f"--input-file={self._input_file}", f"--append-system-prompt={setup.instructions}"]
        if mode != INHERIT and not self.user_passes(*SPEC.mode_flags):
            flags.append(f"--approval-mode={mode or 'default'}")
        if setup.settings.model:
            flags.append(f"--model={setup.settings.model}")
        if setup.session and not self.user_passes(
            "--resume", "-r", "--continue", "-c", "--session-id"
        ):
            flags.append(f"--resume={setup.session}")
        return Launch(self.command(*flags), {settings.NESTED_VARIABLE: ""})

    async def start(self, argv: list[str], env: dict[str, str]) -> None:
        # The agent's own `env` may name other defaults. Ours are a copy of those, so they win.
        await super().start(argv, env | {settings.DEFAULTS_VARIABLE: str(self._defaults)})

    def edit_note(self, tool: str) -> str | None:
        late = any(
            (call["hook_event_name"], call["tool_name"]) == ("PreToolUse", tool)
            for call in self.open_calls()
        )
        return self.redo_note if late else None

    # State

    def look(self) -> AgentStatus:
        title, text = self.pane.title, self.pane.text()
        if screen.has_dialog(title, text):
            return in_dialog("dialog" if self.up_since else "first-run dialog")
        if self.busy or screen.is_working(title, text):
            return WORKING
        box = screen.input_box(text)
        if box is None:
            return MENU if self.up_since else STARTING
        if box.runs_commands:
            return IN_SHELL_MODE
        left = (self.up_since or time.monotonic()) + _SESSION_STARTS_WITHIN - time.monotonic()
        if not self.hooked and left > 0:
            return replace(CONNECTING, recheck_after=left)
        return self.idle(draft=False)

    def observe(self, status: AgentStatus) -> None:
        super().observe(status)
        self._waiter.saw_change()
        if not self.hooked:
            self._follow_without_hooks(status)
        if status.state == "idle":
            self._clear_returned_message()

    def _follow_without_hooks(self, status: AgentStatus) -> None:
        if status.state == "idle":
            self.warn_hooks_missing("`control-room doctor` may say why.")
        if not screen.is_working(self.pane.title, self.pane.text()):
            if status.state != "blocked":
                self.end_turn_soon("ok")
        elif self.handed:
            self.prompted(self.handed)

    def typed(self) -> None:
        super().typed()
        self._returned.typed(self.pane.last_key)

    def interrupt(self) -> None:
        """Press Ctrl+C, since Escape stops nothing while there is a draft."""
        now = time.monotonic()
        if now > self._interrupted + _QUITS_WITHIN and screen.is_working(
            self.pane.title, self.pane.text()
        ):
            self._interrupted = now
            self.pane.write(b"\x03")

    def may_restart(self) -> bool:
        at_start = self.pane.cursor[0] == 2 and self.pane.line(self.pane.cursor[1] + 1)[:1] == "─"
        return super().may_restart() and at_start

    # Messages

    async def submit(self, text: str) -> None:
        """Put a message in the input file, and hold the operator's keys until it is taken.

        The CLI reads that file twice a second. If a `!` came first, it would run the message as a
        shell command.
        """
        taken = asyncio.get_running_loop().create_future()
        self.pane.hold_input(taken)
        self._unread = escape_mentions(text).strip()
        self._returned.remember(self._unread)
        self._submitted = self._unread, time.monotonic()
        try:
            await self._write_input(json.dumps({"type": "submit", "text": self._unread}) + "\n")
            await self._waiter.until(lambda: self.look().state != "idle", _TAKES_IT_WITHIN)
            if self.look().state == "idle":
                await self._write_input("")
        finally:
            taken.set_result(None)

    async def _write_input(self, line: str) -> None:
        """Add a line to the input file, or with an empty one, take back all that it holds."""
        async with aiofiles.open(self._input_file, "a" if line else "w") as file:
            await file.write(line)

    def _clear_returned_message(self) -> None:
        box = screen.input_box(self.pane.text())
        if box and (text := self._returned.take(box.text)):
            self.pane.write(_CLEAR_LINE * (text.count("\n") + 1))

    async def _note_joined_message(self) -> None:
        """Give the receipt for a message that joined a turn, since no hook reports that."""
        if self._unread and self._unread in "\n".join(await self._joined.read_new()):
            self.prompted(self._unread)

    # Turns

    def prompted(self, text: str) -> None:
        if self._unread and self._unread in text:
            self._unread = None
        super().prompted(text)

    def refusal_on_screen(self, prompt: str) -> str | None:
        """Return a hook's reason, or an empty one if a long message has scrolled it out of view.

        If no key or interrupt has come since our message, only a hook can have ended its turn
        before the model was heard from.
        """
        text, when = self._submitted
        left_alone = max(self.pane.last_input, self._interrupted) < when
        refused = self.hooked and bool(text) and text in prompt and left_alone
        return super().refusal_on_screen(prompt) or ("" if refused else None)

    def _begin_turn(self, event: Json) -> None:
        if self.busy:  # A queued prompt follows with no rest in between.
            self._end_open_turn()
        self._prompt = event
        self.setup.host.keep_session(str(event["session_id"]))
        self.prompted(str(event.get("prompt", "")))

    def _end_open_turn(self) -> None:
        if self.replies:
            self.end_with_replies()
        else:
            self.end_turn_without_hook("interrupted")

    def end_turn(self, status: Ending, text: str) -> None:
        # An interrupt does not end the hook before a tool. A subagent may outlast the turn.
        self.withdraw(lambda call: status != "ok" or "agent_id" not in call)
        self.forget_approvals()
        self._to_redo.clear()
        super().end_turn(status, text)

    # Hooks

    async def answer(self, name: str, event: Json) -> Json:
        if "agent_id" not in event:
            await self._follow_turn(name, event)
        match name:
            case "PermissionRequest":
                decision = await self._decide(event)
                return hook_output(name, decision=decision) if decision else {}
            case "PreToolUse" if refusal := await self._refusal(event):
                return hook_output(
                    name, permissionDecision="deny", permissionDecisionReason=refusal
                )
            case "PostToolUse":
                return self.after_tool(name, event)
        return {}

    async def _follow_turn(self, name: str, event: Json) -> None:
        """Follow the conversation and its turns through a hook of the main agent."""
        if name in ("Stop", "StopFailure", "Notification", "PostToolUse"):
            await self._note_joined_message()
        match name:
            case "SessionStart":
                await self._joined.follow(event.get("transcript_path"))
                if event.get("source") == "clear":
                    self.setup.host.keep_session(None)
                elif event.get("source") == "resume":
                    self.setup.host.keep_session(str(event["session_id"]))
            case "UserPromptSubmit" if event.get("prompt"):  # It is empty after a tool's result.
                if not self.busy or event.get("prompt_id") != self._prompt.get("prompt_id"):
                    self._begin_turn(event)
            case "MessageDisplay" if event.get("is_final"):
                self.said(str(event["displayed_text"]))
            case "Stop":
                if not self.busy:
                    self._begin_turn(event)  # A subagent's result wakes it with no prompt.
                self.model_stopped(event)
            case "StopFailure":
                error = str(event.get("last_assistant_message") or event.get("error"))
                if is_refusal(error):
                    self.limit.refused(error)
                self.end_turn("error", error)
            case "Notification" if event.get("notification_type") == "idle_prompt":
                # The CLI does not wait for this hook, so it may come after the next prompt's.
                if event["timestamp"] > self._prompt.get("timestamp", ""):
                    self.end_turn_soon("ok" if self.replies else "interrupted")

    async def _decide(self, call: Json) -> Json | None:
        tool, input, _ = self.call_in_event(call)
        if tool_spec(tool, SPEC.name).kind in ("question", "plan"):
            return None  # It shows these to the person whatever a hook says.
        if self._to_redo.take(tool, input):
            return {"behavior": "allow"}
        planning = call.get("permission_mode") == "plan" and tool == "run_shell_command"
        insist = "Qwen Code is in plan mode, and this may change something." if planning else ""
        decision = await self.ask(call, insist=insist)
        if decision.behavior == "withdrawn":
            return None
        if decision.behavior == "deny":
            return {"behavior": "deny", "message": decision.explanation()}
        self.grants.add(tool, input if decision.input is None else decision.input)
        if decision.input is None:
            return {"behavior": "allow"}
        self.report_edit(tool, decision.input)
        return {"behavior": "allow", "updatedInput": decision.input}

    async def _refusal(self, call: Json) -> str | None:
        """Return why a call that is about to run must not, or None if it may."""
        tool, input, cwd = self.call_in_event(call)
        self._to_redo.take(tool, input)
        approved = self.grants.take(tool, input)
        match = await self.setup.host.check_rules(tool, input, cwd)
        if match and match.decision == "deny":
            return match.reason
        if approved or not match:
            return None
        decision = await self.ask(call)
        if decision.behavior != "allow":
            return decision.explanation()
        if decision.input is None:
            return None
        self.grants.add(tool, decision.input)
        self._to_redo.add(tool, decision.input)
        return redo_request(tool, decision.input)
