"""Drives OpenCode in a pane. Our two plugins tell it everything, so it presses no key.

A request is decided while the plugin holds the call, before OpenCode applies its own settings. So
an edit and a reason apply directly, and calls that run side by side are decided one by one.
"""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from pathlib import Path

import msgspec

from control_room.agents import mcp_server
from control_room.agents.grants import Grants, edit_report, redo_request
from control_room.agents.hooked import MENU
from control_room.agents.limits import LIMITED, is_out_of_usage, is_refusal
from control_room.agents.opencode import launch
from control_room.agents.opencode.asking import Need, OwnSettings, name_for_rules, need_of
from control_room.agents.opencode.screen import has_empty_input
from control_room.agents.profile import STARTING, WORKING, Ending, Launch, LaunchSetup, in_dialog
from control_room.agents.status import AgentStatus
from control_room.agents.with_plugin import WithPlugin
from control_room.base.errors import RoomError
from control_room.config.settings import INHERIT
from control_room.model import Json
from control_room.vendors.calls import ToolCall, parse_call
from control_room.vendors.opencode import SPEC

PLUGIN_WAIT = 120.0
"""OpenCode installs a package before it loads a plugin. Offline, that takes long to fail."""
_STORES_WITHIN = 120.0
"""The first prompt waits for OpenCode's tools to load. Sending it again would only repeat it."""
_RUNS_WITHIN = 30.0
"""A plugin of the user's can store a prompt that is never run. Its turn ends after this long."""
_BUILT_IN_AGENTS = ("build", "plan")
_ROOM_TOOLS = f"mcp__{mcp_server.NAME}__"
_NO_PLUGIN = AgentStatus("blocked", "no plugin", "has not loaded the room's plugin")


class OpenCode(WithPlugin):
    """Launches OpenCode, follows its state and answers its plugins."""

    session_gone = ("Session not found",)
    tool_hooks = ("PreToolUse", "Retry")
    model_hooks = ("UserPromptSubmit",)  # It reports a prompt only once nothing can refuse it.

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        mode = setup.settings.permission_mode
        self._agent = None if mode in (INHERIT, *SPEC.asking_modes) else mode
        """The OpenCode agent to start in, such as `plan`."""
        self._variables: dict[str, str] = {}
        self._handed_at = 0.0
        self._loaded = False
        self._screen: Json = {}
        """The latest report on what the screen shows."""
        self._had_session = False
        self._running: set[str] = set()
        """The conversations at work. The user may open a new one while another runs."""
        self._dialogs: list[str] = []
        self._retry: str | None = None
        """The provider's error, while OpenCode waits to try again."""
        self._failure: tuple[Ending, str] | None = None
        self._grants = Grants(SPEC.name)

    async def prepare(self) -> Launch:
        setup, settings = self.setup, self.setup.settings
        if self.user_passes("--pure"):
            raise RoomError("--pure turns off the plugins that the room needs. Remove it.")
        if problem := await asyncio.to_thread(launch.find_problem, setup.env, setup.cwd):
            raise RoomError(problem)
        self._variables = await asyncio.to_thread(launch.write_launch_files, setup)
        flags = ["run"] if settings.headless else []
        if settings.model:
            flags += ["--model", settings.model]
        if self._agent:
            flags += ["--agent", self._agent]
        if setup.session and not self.user_passes("--session", "-s", "--continue", "-c"):
            flags += ["--session", setup.session]
        return Launch(self.command(*flags), self._variables)

    async def start(self, argv: list[str], env: dict[str, str]) -> None:
        await super().start(argv, env | self._variables)  # Ours hold what the agent's `env` set.

    # State

    def look(self) -> AgentStatus:
        screen = self._screen
        if self._dialogs:
            return in_dialog(self._dialogs[0])
        if self._retry is not None:
            return LIMITED if is_out_of_usage(self._retry) else replace(WORKING, detail="retrying")
        if self.busy or self._running:
            mid_turn = self.setup.settings.deliver == "mid-turn" and self.busy and not self.handed
            listening = mid_turn and self.plugin and screen.get("session") in self._running
            return AgentStatus("working") if listening else WORKING
        if not (self.plugin and self._loaded and screen.get("ready")):
            left = self.started + PLUGIN_WAIT - time.monotonic()
            return replace(STARTING, recheck_after=left) if left > 0 else _NO_PLUGIN
        if not screen["has_model"]:
            return in_dialog("no model")
        if self.handed and (left := self._handed_at + _STORES_WITHIN - time.monotonic()) > 0:
            return AgentStatus("idle", "", "is being handed a message", left)
        if screen["menu"]:
            return MENU
        return AgentStatus("idle") if screen["home"] or "session" in screen else STARTING

    def observe(self, status: AgentStatus) -> None:
        super().observe(status)
        warning = (
            f"{self.setup.name}'s OpenCode has not loaded the room's plugins, so it gets no mail "
            f"and rules may not bind it. Try the tested version: {SPEC.install}@{SPEC.tested}"
        )
        self.setup.host.warn("hooks", warning if status == _NO_PLUGIN else None)

    def may_restart(self) -> bool:
        in_use = self.idle(draft=not has_empty_input(self.pane.text())).obstacle
        return super().may_restart() and not in_use

    def lost_session(self) -> bool:
        # The plugin beside the sessions loads before OpenCode looks for the conversation.
        resuming = bool(self.setup.session) and not self._had_session
        return resuming and self.says_session_gone(self.pane.text())

    def _settings_loaded(self, agents: list[str]) -> None:
        """Check the agent to start in, and end any work, as OpenCode does when it reloads."""
        self._loaded, self._dialogs = True, []
        self.withdraw(lambda _: True)
        for session in sorted(self._running):
            self._failure = "interrupted", ""
            self._status_changed(session, busy=False)
        warning = (
            f"OpenCode has no agent called {self._agent}, so {self.setup.name} runs as its usual "
            f"one. Set `permission_mode` to one of: {', '.join(dict.fromkeys(agents))}."
        )
        self.setup.host.warn("mode", None if self._agent in (None, *agents) else warning)

    def _screen_changed(self, screen: Json) -> None:
        before, self._screen = self._screen, screen
        if "session" in screen:
            self._had_session = True
            if screen["session"] != before.get("session"):
                self.setup.host.keep_session(str(screen["session"]))
        elif screen["home"] and "session" in before:
            self.setup.host.keep_session(None)

    # Turns

    async def hand_over(self, text: str) -> None:
        if self.plugin:
            self.handed, self._handed_at = text, time.monotonic()
            self.plugin({"text": text})

    def interrupt(self) -> None:
        if self.plugin:
            self._failure = "interrupted", ""  # Between two replies, OpenCode reports no error.
            self.plugin({"interrupt": sorted(self._running)})

    def describe_refusal(self, why: str) -> str:
        return f"{self.setup.name}'s OpenCode, or one of its plugins, refused the prompt: {why}"

    def _status_changed(self, session: str, *, busy: bool) -> None:
        if self._retry is not None:
            self._retry = None
            self.limit.lift()
        if busy:
            self._running.add(session)
            self.keep_turn_open()
        elif session in self._running:
            self._running.remove(session)
            if not self._running:
                self._finish_turn()

    def _finish_turn(self) -> None:
        status, text = self._failure or ("ok", "".join(self.replies))
        self._failure = None
        self._grants.clear()
        if status == "error" and is_refusal(text):
            self.limit.refused(text)
        self.end_turn(status, text)

    def _failed(self, error: Json) -> None:
        aborted = error.get("name") == "MessageAbortedError"
        self._failure = ("interrupted", "") if aborted else ("error", describe_error(error))

    def _retrying(self, event: Json) -> Json:
        self._retry = str(event["message"])
        if not is_out_of_usage(self._retry):
            return {}
        wait = max(1, round((event["next"] / 1000 - time.time()) / 60))
        if self.setup.settings.headless:  # It might wait for hours, with its turn open.
            return {"stop": self._retry if wait == 1 else f"Try again in {wait}m. {self._retry}"}
        self.limit.hit(f"Try again in {wait}m.")
        return {}

    # Hooks

    async def answer(self, name: str, event: Json) -> Json:
        match name:
            case "Loaded":
                self._settings_loaded([*_BUILT_IN_AGENTS, *event["agents"]])
            case "Screen":
                self._screen_changed(event)
            case "UserPromptSubmit":
                self._failure = None
                self.prompted(str(event["prompt"]))
                if not self._running:
                    self.end_turn_soon("error", _RUNS_WITHIN)
            case "PromptDropped" if event["prompt"] == self.handed:
                self.prompted(str(event["prompt"]))
                self.refused(str(event["prompt"]), str(event.get("reason")))
            case "Status":
                self._status_changed(str(event["session_id"]), busy=event["type"] != "idle")
            case "Retry":
                return self._retrying(event)
            case "Error":
                self._failed(event.get("error") or {})
            case "Said" if self.busy and event["text"].strip():
                self._failure, self.replies = None, [str(event["text"])]
                self.said(*self.replies)
            case "Dialogs":
                self._dialogs = list(event["open"])
            case "PreToolUse":
                return await self._before_tool(event)
            case "PermissionRequest":
                return await self._answer_dialog(event)
            case "Question":
                return await self._answer_questions(event)
        return {}

    def call_in_event(self, call: Json) -> tuple[str, Json, str]:
        tool, input, cwd = super().call_in_event(call)
        return name_for_rules(tool, call["servers"]), input, cwd

    async def _before_tool(self, event: Json) -> Json:
        tool, input, cwd = self.call_in_event(event)
        match = await self.setup.host.check_rules(tool, input, cwd)
        if match and match.decision == "deny":
            return {"refusal": match.reason}
        need = await asyncio.to_thread(self._need_of, event)
        if need.action == "refuse":
            return {"refusal": need.reason}
        if self._grants.take(tool, input) or (tool.startswith(_ROOM_TOOLS) and not match):
            return {"approved": True}
        if tool == "question" or (need.action == "run" and not match):
            return {}
        decision = await self.ask(event, insist=need.reason)
        if decision.behavior != "allow":
            return {"refusal": decision.explanation()}
        if decision.input is None:
            return {"approved": True}
        return {"approved": True, "input": decision.input, "note": edit_report(decision.input)}

    def _need_of(self, event: Json) -> Need:
        tool, input, cwd = self.call_in_event(event)
        mode, call = self.setup.settings.permission_mode, parse_call(tool, input, cwd, SPEC.name)
        need = need_of(
            str(event["tool_name"]),
            call,
            msgspec.convert(event["settings"], OwnSettings),
            headless=self.setup.settings.headless,
            asking=mode != INHERIT and not self.user_passes(*SPEC.mode_flags),
        )
        return Need("run") if need == Need("ask") and self._reads_mail(call) else need

    def _reads_mail(self, call: ToolCall) -> bool:
        """Return whether a headless agent only reads a file that the room has left for it."""
        if not self.setup.settings.headless or call.kind != "read" or call.doubt:
            return False
        folders = {folder.resolve() for folder in self.setup.readable}
        return all(folders & {*Path(call.cwd, path).resolve().parents} for path in call.subjects)

    async def _answer_dialog(self, event: Json) -> Json:
        """Decide a request that only OpenCode foresaw. Its call can no longer be changed."""
        decision = await self.ask(event, insist="OpenCode itself asks about this.")
        if decision.behavior == "withdrawn":
            return {}
        if decision.behavior == "deny":
            return {"reply": {"reply": "reject", "message": decision.explanation()}}
        if decision.input is None:
            return {"reply": {"reply": "once"}}
        self._grants.add(self.call_in_event(event)[0], decision.input)
        redo = redo_request(event["tool_name"], decision.input)
        return {"reply": {"reply": "reject", "message": redo}}

    def edit_note(self, tool: str) -> str | None:
        if all(call["hook_event_name"] != "PermissionRequest" for call in self.open_calls()):
            return None
        return "If you edit this, OpenCode's call is refused and it is told to make yours."

    async def _answer_questions(self, event: Json) -> Json:
        questions = [
            {"multiSelect" if key == "multiple" else key: value for key, value in question.items()}
            for question in event["tool_input"]["questions"]
        ]
        decision = await self.ask(event | {"tool_input": {"questions": questions}})
        if decision.behavior == "withdrawn":
            return {}
        if decision.behavior == "deny":  # A rejection has no reason, and would end the turn.
            return {"reply": {"answers": [[decision.explanation()] for _ in questions]}}
        given = (decision.input or {}).get("answers")
        answers = [
            given.get(q["question"]) if isinstance(given, dict) else given for q in questions
        ]
        return {"reply": {"answers": [[str(answer)] if answer else [] for answer in answers]}}


def describe_error(error: Json) -> str:
    """Return the text of one of OpenCode's errors, with the HTTP status if it has one."""
    data = error.get("data") or {}
    text = str(data.get("message") or error.get("name") or "OpenCode gave no reason.")
    return f"{text} (HTTP {data['statusCode']})" if data.get("statusCode") else text
