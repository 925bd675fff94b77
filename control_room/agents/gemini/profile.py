"""Drives Gemini CLI in a pane.

The title and the screen give its state. The hooks of our extension give turns, receipts and
requests; without them it still takes messages. Its own dialog stays the gate: the hook that
announces one is held until the request is decided, and the dialog then gets one key. A refusal
there ends the turn and carries no words, so the reason follows as the next prompt.
"""

from __future__ import annotations

import asyncio
import re
import time
import uuid
from dataclasses import replace

from control_room.agents.gemini import extension, record, screen
from control_room.agents.gemini.calls import ANSWERABLE, Call, Calls
from control_room.agents.gemini.dialogs import ALLOW_ONCE, REFUSE, Dialogs
from control_room.agents.gemini.launch import write_launch_files
from control_room.agents.grants import redo_request
from control_room.agents.hooked import CONNECTING, HOOK_WAIT, MENU, Box, hook_output
from control_room.agents.limits import LIMITED, is_refusal
from control_room.agents.pasted import Pasted, paste
from control_room.agents.profile import STARTING, WORKING, Ending, Launch, LaunchSetup, in_dialog
from control_room.agents.screen_waiter import ScreenWaiter
from control_room.agents.status import AgentStatus
from control_room.agents.transcript import Transcript
from control_room.base.text import clean, excerpt
from control_room.config.settings import INHERIT
from control_room.model import Decision, Json
from control_room.vendors.gemini import SPEC

ENTER_DELAY = 0.1
"""An Enter that comes within 40 ms of a paste is taken for a newline."""
_ENTER_TRIES = 8
_SHOWS_WITHIN = 20.0
_TAKES_IT_WITHIN = 3.0
_SESSION_STARTS_WITHIN = 30.0
_PROMPT_HOOK_WITHIN = 10.0
_SETTLES_WITHIN = 1.0
_DRAWS_WITHIN = 0.15
_NOTE = "Control Room: "


class Gemini(Pasted):
    """Launches Gemini CLI, reads its state, and answers its hooks and dialogs."""

    session_gone = ("Error resuming session",)
    model_text = staticmethod(record.model_text)
    prompt_hook = "BeforeAgent"
    before_tool = "BeforeTool"
    tool_hooks = ("BeforeTool", "AfterTool")
    model_hooks = ("BeforeTool", "AfterAgent")

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._linked = False
        self._session_started = 0.0
        self._turn_began = 0.0
        self._ready = False
        self._session = setup.session or str(uuid.uuid4())
        self._final: str | None = None
        """The turn's last text, while we wait to see whether the screen shows an error."""
        self._block_notices = Transcript(_block_notice)
        """The record's notes that a hook blocked the model, as when one sends it back to work."""
        self._calls = Calls()
        self._waiter = ScreenWaiter(setup.changed)
        self._dialogs = Dialogs(self.pane, self._waiter, self.tasks, self._dialog_open)
        self._generation = 0
        """Moves on when a turn ends or a dialog may open unannounced. No key is carried over."""

    async def prepare(self) -> Launch:
        setup, settings = self.setup, self.setup.settings
        self._linked = await asyncio.to_thread(extension.is_linked, setup.env)
        files = await asyncio.to_thread(write_launch_files, setup)
        flags = list(files.argv)
        if settings.permission_mode != INHERIT and not self.user_passes(*SPEC.mode_flags):
            flags.append(f"--approval-mode={settings.permission_mode or 'default'}")
        if settings.model:
            flags.append(f"--model={settings.model}")
        if not self.user_passes("--resume", "-r", "--session-id", "--session-file"):
            flags.append(f"{'--resume' if setup.session else '--session-id'}={self._session}")
        return Launch(self.command(*flags), files.env)

    # State

    def look(self) -> AgentStatus:
        text, box = self.pane.text(), self._box()
        if self._dialog_open():
            if self._dialogs.answering:
                return AgentStatus("working", "answering", WORKING.obstacle)
            if screen.out_of_usage(screen.last_box(text)):
                return LIMITED
            return in_dialog("dialog" if self._ready else "first-run dialog")
        if self.busy or screen.is_working(self.pane.title, text):
            return WORKING
        if box == "absent":
            return MENU if self.up_since else STARTING
        if (left := self._start_up_left()) > 0:
            return replace(CONNECTING, recheck_after=left)
        status = self.idle(draft=box == "draft")
        if self.hooked:
            return status
        return replace(
            status, detail=status.detail or ("no hooks" if self._linked else "not linked")
        )

    def _start_up_left(self) -> float:
        if self._ready:
            return 0
        now = time.monotonic()
        drawn, silent = self.up_since or now, self._linked and not self.hooked
        return (
            ready_at(drawn, self._session_started, self.pane.last_output, expects_hook=silent) - now
        )

    def observe(self, status: AgentStatus) -> None:
        super().observe(status)
        self._waiter.saw_change()
        if status.state == "idle":
            self._ready = True
            if not self.hooked:
                self._warn()
        text = self.pane.text()
        if self.pane.last_input > self._turn_began and screen.was_cancelled(text):
            self.withdraw(lambda _: True)  # It goes on waiting for our hooks, and says it works.
        if screen.is_working(self.pane.title, text) or self._dialog_open():
            self.keep_turn_open()
            if self.handed and not self.hooked and self._box() == "empty":
                self.setup.host.keep_session(self._session)
                self.prompted(self.handed)
        elif self._final is not None or not self.hooked:
            self.end_turn_soon("ok", _DRAWS_WITHIN)
        else:
            self.end_turn_soon("interrupted")

    def _warn(self) -> None:
        name = self.setup.name
        if self._linked:
            self.warn_hooks_missing("Trust its folder, or see what `control-room doctor` says.")
        else:
            self.setup.host.warn(
                "hooks",
                f"{name} takes messages, but has no instructions, its prompts show only in its "
                "pane, and the room's rules do not bind it. Gemini CLI needs our extension. "
                f"Run: {extension.LINK_COMMAND} && control-room restart {name}",
            )

    def _box(self) -> Box:
        return screen.input_box(self.pane.line, self.pane.cursor)

    def _dialog_open(self) -> bool:
        if self.pane.title.startswith("✋"):
            return True
        return self._box() == "absent" and screen.offers_choice(self.pane.text())

    # Turns

    def refusal_on_screen(self, prompt: str) -> str | None:
        return screen.refusal(self.pane.text())

    def end_turn_without_hook(self, status: Ending) -> None:
        if self.end_if_refused():
            return
        error = screen.last_error(self.pane.text())
        if status == "interrupted" and not error and self._may_await_prompt_hook():
            return  # The next look at the screen sets a new time for the ending.
        if is_refusal(error):
            self.limit.refused(error)
        self.end_turn("error" if error else status, error or self._final or "")

    def _may_await_prompt_hook(self) -> bool:
        """Return whether a turn that looks over may only be waiting for the user's prompt hook."""
        stopped = self.pane.last_input > self._turn_began or screen.was_cancelled(self.pane.text())
        recent = time.monotonic() - self._turn_began < _PROMPT_HOOK_WITHIN
        return self.unconfirmed is not None and recent and not stopped

    def end_turn(self, status: Ending, text: str) -> None:
        self._generation += 1
        self._final = None
        self._calls.clear()
        self.withdraw(lambda _: True)
        if any(pending.startswith(_NOTE) for pending in self.pending_texts) and status != "error":
            self.keep_turn_open()
            self.busy = False  # Our note continues the work, so its record stays open.
        else:
            self.forget_approvals()
            super().end_turn(status, text)

    async def submit(self, text: str) -> None:
        """Paste the text, and press Enter until the CLI takes it or the operator types.

        On a busy machine an Enter can be lost, and a half-drawn screen can look as if it was not.
        """
        typed = self.pane.last_input

        def is_settled() -> bool:
            return not self.handed or self.pane.last_input != typed

        def awaits_enter() -> bool:
            return self.look().detail == "draft"

        self.pane.write(paste(escape_mentions(clean(text))))
        for _ in range(_ENTER_TRIES):
            if not await self._waiter.until(lambda: is_settled() or awaits_enter(), _SHOWS_WITHIN):
                return
            await asyncio.sleep(ENTER_DELAY)
            await self._waiter.until(lambda: not self._dialog_open())
            if is_settled():
                return
            if awaits_enter():
                self.pane.write(b"\r")
                if await self._waiter.until(is_settled, _TAKES_IT_WITHIN):
                    return

    # Hooks

    async def answer(self, name: str, event: Json) -> Json:
        match name:
            case "SessionStart":
                self._session_started = time.monotonic()
                if event.get("source") == "clear":
                    self.setup.host.keep_session(None)
                return hook_output(name, additionalContext=self.setup.instructions)
            case "BeforeAgent":
                await self._before_agent(event)
            case "BeforeTool":
                return await self._before_tool(event)
            case "Notification" if event.get("notification_type") == "ToolPermission":
                try:
                    await self._will_ask(event["details"])
                except BaseException:
                    self._generation += 1
                    self.withdraw(lambda _: True)
                    raise
            case "AfterTool":
                self._calls.finished(*self.call_in_event(event)[:2])
                return self.after_tool(name, event)
            case "AfterAgent":
                # Its own copy of the reply repeats pieces, and it comes after a failure too.
                texts = await self.transcript.read_new()
                await self._block_notices.read_new()  # Only those that follow concern this reply.
                self.said(*texts)
                self.keep_turn_open()
                self._final = texts[-1] if texts else ""
        return {}

    async def _before_agent(self, event: Json) -> None:
        if self._final is not None and await self._block_notices.read_new():
            self.keep_turn_open()
            self._final = None  # This prompt is a hook's reason for sending the model back.
            return
        if self._final is not None:
            self.end_turn("ok", self._final)
        self._session, self._turn_began = str(event["session_id"]), time.monotonic()
        self.setup.host.keep_session(self._session)
        self.prompted(str(event.get("prompt", "")))
        await self.transcript.follow(event.get("transcript_path"))
        await self._block_notices.follow(event.get("transcript_path"))

    def is_main_agent_call(self, call: Json) -> bool:
        return self.busy and not self._calls.delegating

    async def _before_tool(self, event: Json) -> Json:
        verdict = await self.check(event)
        if verdict.refusal:
            return {"decision": "deny", "reason": verdict.refusal}
        call = {**event, "hook_event_name": "Notification", "tool_input": verdict.input}
        self._calls.add(Call(call, verdict.approved))
        return hook_output("BeforeTool", tool_input=verdict.input) if verdict.edited else {}

    async def _will_ask(self, details: Json) -> None:
        generation = self._generation
        calls = self._calls.match_notice(details) if details.get("type") in ANSWERABLE else []
        for call in calls:
            if not call.approved and call.decision is None:
                call.decision = self.tasks.start(self._decide(call))
        decisions = [await asyncio.shield(call.decision) for call in calls if call.decision]
        key: bytes | None = ALLOW_ONCE
        if not calls or any(decision.behavior == "withdrawn" for decision in decisions):
            key = None
        elif any(d.behavior == "deny" or d.input is not None for d in decisions):
            key = REFUSE
        await self._dialogs.admit(key, lambda: self._generation == generation)

    async def _decide(self, call: Call) -> Decision:
        decision = await self.ask(call.event)
        if decision.behavior == "deny":
            what = excerpt(str(call.input.get("command") or call.input.get("file_path") or ""))
            about = f"{call.tool} call ({what})" if what else f"{call.tool} call"
            self.pending_texts.insert(
                0, f"{_NOTE}Your {about} was not run. {decision.explanation()}"
            )
        elif decision.input is not None:
            self.grants.add(call.tool, decision.input, instead_of=call.input)
            self.pending_texts.insert(0, _NOTE + redo_request(call.tool, decision.input))
        return decision


def _block_notice(line: Json) -> tuple[str, str] | None:
    """Return the id and text of a line of the record that says a hook blocked the model."""
    if line.get("type") == "warning" and line["content"].startswith("Agent execution blocked"):
        return line["id"], line["content"]
    return None


def ready_at(
    drawn: float, session_started: float, last_output: float, *, expects_hook: bool
) -> float:
    """Return the time at which the first message may go in.

    The box is drawn early. Until the first hook and a resume are done, which on a busy machine
    is much later, a paste is dropped or runs without the instructions and the conversation.
    """
    if expects_hook:
        return drawn + _SESSION_STARTS_WITHIN
    return min(
        max(drawn, session_started) + HOOK_WAIT, max(last_output, session_started) + _SETTLES_WITHIN
    )


def escape_mentions(text: str) -> str:
    """Escape each `@`, since the CLI would attach the path after it past any rule."""
    return re.sub(r"(?<!\\)@", r"\\@", text)
