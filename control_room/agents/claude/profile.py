"""Drives Claude Code in a pane.

Hooks give turns, receipts and requests. OSC 7501 gives what they miss: an interrupt, and an answer
given in the pane. Messages go through our plugin, or by paste where that did not load or the CLI
takes no prompt from it. A request is decided by holding its hook open, never by a key.
"""

from __future__ import annotations

import asyncio
import re
import time
import uuid
from dataclasses import replace

from control_room.agents.claude import background, screen
from control_room.agents.claude.asking import Prompts, same_call
from control_room.agents.claude.launch import write_launch_files
from control_room.agents.claude.refused_hosts import ASKED, refused_hosts
from control_room.agents.claude.replies import Replies
from control_room.agents.grants import edit_report
from control_room.agents.hooked import CONNECTING, HOOK_WAIT, MENU, Box, Hooked, hook_output
from control_room.agents.pasted import paste
from control_room.agents.profile import STARTING, WORKING, Ending, Launch, LaunchSetup, in_dialog
from control_room.agents.refused_prompt import reason_in
from control_room.agents.status import AgentStatus
from control_room.agents.with_plugin import WithPlugin
from control_room.config.settings import INHERIT
from control_room.model import Json
from control_room.vendors import tool_spec

PLUGIN_WAIT = 3.0
"""How long after start-up a message waits for the plugin before it goes by paste."""
_CLEAR_BOX = b"\x03"
_OUT_OF_USAGE = ("rate_limit", "billing_error")


class Claude(WithPlugin):
    """Launches Claude Code, reads its state and answers its hooks."""

    session_gone = ("No conversation found", "session not found")
    tool_hooks = (*Hooked.tool_hooks, "BeforePrompt")

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._plugin_barred = False
        """After an interrupt the CLI takes no prompt from a plugin until one has been typed."""
        self._pasted: str | None = None
        """Our last paste, until the operator types. An early interrupt puts it back in the box."""
        self._awaits_results = False
        self._edits: list[Json] = []
        self._replies = Replies()
        self._prompts = Prompts()

    async def prepare(self) -> Launch:
        setup, settings = self.setup, self.setup.settings
        flags = await asyncio.to_thread(write_launch_files, setup)
        flags += ["--append-system-prompt", setup.instructions]
        if settings.permission_mode != INHERIT:
            flags += ["--permission-mode", settings.permission_mode or "default"]
        if settings.model:
            flags += ["--model", settings.model]
        if not self.user_passes("--resume", "-r", "--continue", "-c", "--session-id"):
            resume = ["--resume", setup.session] if setup.session else None
            flags += resume or ["--session-id", str(uuid.uuid4())]
        return Launch(self.command(*flags))

    # State

    def look(self) -> AgentStatus:
        state = self.report.get("state")
        if state == "blocked":
            begun = self.hooked or self.up_since
            return in_dialog(self.report.get("kind", "dialog") if begun else "first-run dialog")
        # Without OSC 7501, only the title tells of an interrupt.
        if state == "working" or (self.busy and (state or not self.pane.title.startswith("✳"))):
            mid_turn = self.setup.settings.deliver == "mid-turn" and self.busy
            listening = mid_turn and self._takes_plugin() and not self.handed
            return AgentStatus("working") if listening else WORKING
        box = self._input_box()
        if box == "absent":
            if self.hooked or self.up_since:
                return MENU
            first_run = screen.first_run_dialog(self.pane.text())
            return in_dialog("first-run dialog") if first_run else STARTING
        if self._takes_plugin():
            return AgentStatus("idle")
        waited = time.monotonic() - (self.up_since or time.monotonic())
        plugin_wait = 0 if self.plugin else PLUGIN_WAIT
        left = (plugin_wait if self.hooked else HOOK_WAIT) - waited
        if left > 0:
            return replace(CONNECTING, recheck_after=left)
        return self.idle(draft=box == "draft" and not self._paste_came_back())

    def _input_box(self) -> Box:
        return screen.input_box(
            lambda y: self.pane.line(y, faint=False), self.pane.cursor, self.pane.size[1]
        )

    def may_restart(self) -> bool:
        in_use = self.busy or self.handed or self.idle(draft=self._input_box() != "empty").obstacle
        return super().may_restart() and not in_use

    def _paste_came_back(self) -> bool:
        """Return whether the box holds only a message of ours that was interrupted or refused."""
        if self._pasted is None or self.handed:
            return False
        return screen.holds_paste(self.pane.line, self.pane.cursor, self._pasted)

    def typed(self) -> None:
        super().typed()
        if not self.last_key_was_escape():
            self._pasted = None

    def observe(self, status: AgentStatus) -> None:
        super().observe(status)
        if status == MENU and screen.is_suspended(self.pane.text()):
            self.pane.continue_program()  # After Ctrl+Z, a pane has no shell in which to run `fg`.
        if self._refused_without_report():
            self.end_turn_soon("error")
        if status.state == "idle" and not self.hooked:
            self.warn_hooks_missing("Look for disableAllHooks in Claude Code's settings.")

    def _refused_without_report(self) -> bool:
        """Return whether only the screen shows that the turn's prompt was refused.

        On a busy machine our prompt hook can arrive after the CLI's report that it is done.
        """
        if self.unconfirmed is None or self.report.get("state") in ("working", "blocked"):
            return False
        return self.refusal_on_screen(self.unconfirmed) is not None

    def reported(self, fields: dict[str, str]) -> None:
        if background.is_all_that_runs(fields) and not self._awaits_results:
            interrupted = self.busy and not self.replies
            fields = {"state": "idle" if interrupted else "done"}
        before, state = self.report.get("state"), fields.get("state")
        super().reported(fields)
        if before == "blocked" and state != "blocked":
            # A Yes in the pane leaves the hook waiting, so this is the only sign of it.
            self.withdraw(lambda call: "agent_id" not in call)
        if state == "working":
            if before == "idle":
                self.end_due_turn("interrupted")
            self.keep_turn_open()
            if self.handed and not self.hooked:
                self.prompted(self.handed)
        elif state == "idle" and before in ("working", "blocked"):
            self._plugin_barred = True
            if self.unconfirmed is not None:
                self.end_turn_soon("interrupted")  # A refused prompt may be reported alike.
            else:
                self.end_turn("interrupted", "")
        elif state in ("done", "error") and before in ("working", "blocked"):
            self.end_turn_soon("ok" if state == "done" else "error")

    def end_turn(self, status: Ending, text: str) -> None:
        self._awaits_results = False
        super().end_turn(status, text)

    def _stopped(self, event: Json) -> None:
        self.model_stopped(event)
        self._awaits_results = background.awaits_results(event)
        if self.report.get("state") not in ("working", "blocked") and not self._awaits_results:
            self.end_with_replies()

    # Messages

    def _takes_plugin(self) -> bool:
        """Return whether a message can go through the plugin now.

        A turn that a plugin starts is not told of plan mode, so in that mode messages are pasted.
        """
        planning = not self.busy and screen.in_plan_mode(self.pane.text())
        return self.plugin is not None and self.hooked and not (planning or self._plugin_barred)

    async def hand_over(self, text: str) -> None:
        if self.plugin and self._takes_plugin():
            self.handed = text
            self.plugin({"text": text, "wait": False} if self.busy else {"text": text})
        else:
            self._paste(text)

    def _paste(self, text: str) -> None:
        if self._paste_came_back():
            self.pane.write(_CLEAR_BOX)
        self.handed = self._pasted = text
        self.pane.write(paste(escape_mentions(text)) + b"\r")

    def _submit_failed(self, text: str) -> None:
        """Paste a prompt that the CLI would not take from the plugin, if nothing is in the way.

        Otherwise the room hands it over again, as it does any message that has no receipt.
        """
        self._plugin_barred = True
        if not self.busy and self.read().obstacle is None:
            self._paste(text)

    # Hooks

    async def record_hook(self, event: Json) -> None:
        self._prompts.follow(event)
        await super().record_hook(event)

    async def answer(self, name: str, event: Json) -> Json:
        host = self.setup.host
        match name:
            case "SessionStart" if event.get("source") == "clear":
                host.keep_session(None)
            case "SessionStart" if event.get("source") == "resume":
                host.keep_session(str(event["session_id"]))
            case "UserPromptSubmit":
                # Only a conversation that has had a prompt can be resumed.
                host.keep_session(str(event["session_id"]))
                prompt = str(event.get("prompt", ""))
                if background.is_notification(prompt):
                    self.drop_last_reply()
                else:
                    self._plugin_barred = False
                self.prompted(prompt)
            case "PromptDropped" if event["prompt"] == self.handed and self._takes_plugin():
                self._submit_failed(str(event["prompt"]))
            case "PromptDropped":
                self.refused(str(event["prompt"]), reason_in(str(event["reason"])))
            case "PreToolUse":
                # On `ask` the CLI prompts whatever its mode, and so PermissionRequest follows.
                if rule_match := await host.check_rules(*self.call_in_event(event)):
                    decision, reason = rule_match
                    return hook_output(
                        name, permissionDecision=decision, permissionDecisionReason=reason
                    )
            case "BeforePrompt" if await self._allow_before_prompt(event):
                return hook_output(name, permissionDecision="allow")
            case "PermissionRequest":
                return hook_output(name, **await self._decide(event))
            case "PostToolUse" | "PostToolUseFailure":
                return hook_output(name, **self._tool_finished(event))
            case "MessageDisplay" if "agent_id" not in event:
                self.said(self._replies.add(event))
            case "Stop":
                self._stopped(event)
            case "StopFailure":
                text = str(event.get("last_assistant_message") or event.get("error") or "")
                if event.get("error") in _OUT_OF_USAGE:
                    self.limit.refused(text)
                self.end_turn("error", text)
        return {}

    async def _allow_before_prompt(self, call: Json) -> bool:
        """Return whether a rule allows a call that the plugin says is about to raise a prompt."""
        # No hook tells of a change of mode in the middle of a turn, but the screen does.
        if not self._prompts.may_skip(call) or screen.in_plan_mode(self.pane.text()):
            return False
        host = self.setup.host
        return await host.allow_by_rule(*self.call_in_event(call), call.get("agent_type"))

    async def _decide(self, call: Json) -> Json:
        kind = tool_spec(call["tool_name"]).kind
        decision = await self.ask(call, insist=self._prompts.take_reason_to_ask(call))
        if decision.behavior == "withdrawn":
            return {}
        if decision.behavior == "deny":
            return {"decision": {"behavior": "deny", "message": decision.explanation()}}
        if decision.input is None and kind not in ("question", "plan"):  # These need it back.
            return {"decision": {"behavior": "allow"}}
        if decision.input is not None and kind != "question":
            self._edits.append({**call, "tool_input": decision.input})
        updated = call["tool_input"] if decision.input is None else decision.input
        return {"decision": {"behavior": "allow", "updatedInput": updated}}

    def _tool_finished(self, event: Json) -> Json:
        self.withdraw(lambda call: same_call(call, event))
        notes = []
        if edit := next((call for call in self._edits if same_call(call, event)), None):
            self._edits.remove(edit)
            notes.append(edit_report(edit["tool_input"]))
        asked = [
            self.setup.host.ask_for_host(host, str(event["tool_input"].get("command")))
            for host in refused_hosts(event)
        ]
        if any(asked):
            notes.append(ASKED)
        return {"additionalContext": "\n".join(notes)} if notes else {}


def escape_mentions(text: str) -> str:
    """Escape each `@path`, which the CLI would otherwise attach past any rule."""
    return re.sub(r"(?<![A-Za-z0-9\\])@(?=\S)", r"\\@", text)
