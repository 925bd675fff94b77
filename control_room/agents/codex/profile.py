"""Drives Codex CLI in a pane.

OSC 7501 gives its state, and hooks give turns, receipts and requests. A request is decided by
holding its hook open, never by a key. A message is a paste and a Tab, which submits it and, unlike
Enter, answers no dialog.
"""

from __future__ import annotations

import asyncio

from control_room.agents.codex import launch, record, sandbox, screen
from control_room.agents.codex.leaving import LeavingCalls
from control_room.agents.grants import redo_request
from control_room.agents.hooked import MENU, hook_output
from control_room.agents.limits import is_refusal
from control_room.agents.pasted import Pasted, paste
from control_room.agents.profile import STARTING, WORKING, Ending, Launch, LaunchSetup, in_dialog
from control_room.agents.status import AgentStatus
from control_room.config.settings import INHERIT
from control_room.model import Json
from control_room.vendors.codex import SPEC

_ENDINGS: dict[str | None, Ending] = {"idle": "interrupted", "done": "ok", "error": "error"}
_ALLOW = {"behavior": "allow"}


class Codex(Pasted):
    """Launches Codex CLI, reads its state and answers its hooks."""

    session_gone = ("No saved session", "no rollout found")
    model_text = staticmethod(record.model_text)

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self.problem: str | None = None
        self._turn_id: object = None
        usual = setup.settings.permission_mode in (None, "on-request")
        self._leaving = LeavingCalls(on_request=usual and not self.user_passes(*SPEC.mode_flags))

    async def prepare(self) -> Launch:
        setup, mode = self.setup, self.setup.settings.permission_mode
        found = await launch.list_hooks(
            self.program_with(*launch.app_server_arguments()), setup.env, setup.cwd
        )
        self.problem = found.problem
        instructions = f"{found.instructions}\n\n{setup.instructions}".lstrip()
        # The shared server would outlive the pane, and its hooks would belong to no agent.
        flags = [] if self.user_passes("--no-daemon") else ["--no-daemon"]
        flags += [*launch.hook_flags(), *found.trust_flags(), *launch.mcp_flags()]
        flags += launch.setting("developer_instructions", instructions)
        if setup.sandbox:
            flags += sandbox.flags(setup.sandbox)
        if mode in sandbox.MODES:
            flags += ["--sandbox", mode]
        if mode == "workspace-write" and not setup.outbox.is_relative_to(setup.cwd):
            flags += ["--add-dir", str(setup.outbox)]
        if mode != INHERIT and not self.user_passes(*SPEC.mode_flags):
            policy = mode if mode and mode not in sandbox.MODES else "on-request"
            flags += ["--ask-for-approval", policy]
        if setup.settings.model:
            flags += ["--model", setup.settings.model]
        if setup.session and not self.user_passes("resume", "fork"):
            flags = ["resume", setup.session, *flags]
            # No hook names the record before the first prompt, and `/compact` may come earlier.
            rollout = await asyncio.to_thread(record.find, setup.session, setup.env)
            await self.meter.follow(setup.settings, rollout)
        return Launch(self.command(*flags))

    # State

    def look(self) -> AgentStatus:
        state = self.report.get("state")
        if state == "blocked":
            return in_dialog(self.report.get("kind", "dialog"))
        if state == "working" or self.busy:
            return WORKING
        if state is None:
            first_run = screen.first_run_dialog(self.pane.text())
            return in_dialog("first-run dialog") if first_run else STARTING
        box = screen.composer(lambda y: self.pane.line(y, faint=False), self.pane.cursor)
        if box == "absent":
            return in_dialog() if screen.first_run_dialog(self.pane.text()) else MENU
        return self.idle(draft=box == "draft")

    def observe(self, status: AgentStatus) -> None:
        super().observe(status)
        if self.problem and status.state == "idle" and not self.hooked:
            self.warn_hooks_missing(self.problem)

    def reported(self, fields: dict[str, str]) -> None:
        before, state = self.report.get("state"), fields.get("state")
        super().reported(fields)
        if state == "working":
            self.keep_turn_open()
        elif before == "working" and self.handed and not self.hooked:
            # The prompt's hook comes before any work, so by now it is plain that there is none.
            self.problem = self.problem or "`control-room doctor` may say why."
            self.warn_hooks_missing(self.problem)
            self.prompted(self.handed)
        if before in ("working", "blocked") and state in _ENDINGS:
            self.end_turn_soon(_ENDINGS[state])

    def end_turn_without_hook(self, status: Ending) -> None:
        if status == "ok" and self.hooked and self.unconfirmed is not None:
            # Any turn in which the model ran has a Stop hook before `done`.
            self.refused(self.unconfirmed, screen.hook_reason(self.pane.text()))
            return
        error = screen.last_error(self.pane.text()) if status == "error" else ""
        if is_refusal(error):
            self.limit.refused(error)
        self.end_turn(status, error)

    def end_turn(self, status: Ending, text: str) -> None:
        self.forget_approvals()
        self._leaving.clear()
        super().end_turn(status, text)

    async def submit(self, text: str) -> None:
        self.pane.write(paste(text) + b"\t")

    # Hooks

    async def answer(self, name: str, event: Json) -> Json:
        match name:
            case "UserPromptSubmit" if "agent_id" not in event:
                if self.replies and event.get("turn_id") != self._turn_id:
                    self.end_with_replies()  # A queued prompt follows with no rest in between.
                self._turn_id = event.get("turn_id")
                self.setup.host.keep_session(str(event["session_id"]))
                self.prompted(str(event.get("prompt", "")))
                if self.setup.settings.inline:
                    await self.transcript.follow(event.get("transcript_path"))
            case "PreToolUse":
                return hook_output(name, **await self._before_tool(event))
            case "PermissionRequest":
                decision = await self._decide(event)
                return hook_output(name, decision=decision) if decision else {}
            case "PostToolUse":
                self.grants.take(*self.call_in_event(event)[:2])  # It ran without asking.
                self.said(*await self.transcript.read_new())
                return self.after_tool(name, event)
            case "Stop" if "agent_id" not in event:
                self.said(*await self.transcript.read_new())
                self.model_stopped(event)
                if self.report.get("state") not in ("working", "blocked"):
                    self.end_with_replies()
        return {}

    async def _before_tool(self, call: Json) -> Json:
        if self.setup.sandbox:
            call = await self._leaving.before_tool(call)
        verdict = await self.check(call)
        if verdict.refusal:
            return {"permissionDecision": "deny", "permissionDecisionReason": verdict.refusal}
        if verdict.approved:
            self.grants.add(call["tool_name"], verdict.input)
        if verdict.edited:
            # This `allow` only carries the new input. Codex still asks if it would have.
            return {"permissionDecision": "allow", "updatedInput": verdict.input}
        return {}

    async def _decide(self, call: Json) -> Json | None:
        if self.setup.sandbox:
            call = self._leaving.request(call)
        tool, input, _ = self.call_in_event(call)
        if self.grants.take(tool, input):
            return _ALLOW
        decision = await self.ask(call)
        if decision.behavior == "withdrawn":
            return None
        if decision.behavior == "deny":
            return {"behavior": "deny", "message": decision.explanation()}
        if decision.input is None:
            return _ALLOW
        self.grants.add(tool, decision.input, instead_of=input)
        return {"behavior": "deny", "message": redo_request(tool, decision.input)}
