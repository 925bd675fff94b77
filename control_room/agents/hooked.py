"""Tracks turns, open requests and the usage limit for any CLI that has hooks."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

from control_room.agents.limits import Limit
from control_room.agents.profile import HOOK_COMMAND, STARTING, Ending, LaunchSetup, Profile
from control_room.agents.refused_prompt import reason_on_screen
from control_room.agents.status import AgentStatus
from control_room.base.background import Tasks
from control_room.base.text import excerpt
from control_room.model import SYSTEM, Decision, Json
from control_room.store.connection import StoreError
from control_room.vendors import CLIS

Box = Literal["empty", "draft", "absent"]

BRIEF, WEEK = 30, 7 * 24 * 3600
"""The seconds that a hook may take: one that only reports, and one that waits for a person."""
GUARD_COMMAND = (
    f"{HOOK_COMMAND} guard || {{ echo 'Ask the operator to check the room.' >&2; exit 2; }}"
)
"""For the hook before a tool. Only status 2 blocks the call, so every failure is turned into it."""
HOOK_WAIT = 8.0
"""How long after start-up a CLI may take to run its first hook."""
LAST_HOOK_WAIT = 1.5
"""How long after a CLI comes to rest the hook with its final text may take."""
CONNECTING = AgentStatus("starting", "connecting", STARTING.obstacle)
"""The CLI shows its prompt, but something of ours has yet to report."""
MENU = AgentStatus("unknown", "in a menu", "has a menu open")
WITHDRAWN = Decision(behavior="withdrawn", by=SYSTEM, message="the request was withdrawn")
_ESCAPE = re.compile(rb"\x1b|\x1b\[27(;[\d:]+)?u")


@dataclass(eq=False)
class _OpenRequest:
    call: Json
    answer: asyncio.Task[Decision]


class Hooked(Profile):
    """Serves as the base of the profiles whose CLI reports through hooks."""

    reads_screen = True
    reports_text = True
    may_hide_draft = True
    prompt_hook: ClassVar[str] = "UserPromptSubmit"
    """The hook that reports a prompt. The defaults here are the names that Claude Code uses."""
    before_tool: ClassVar[str] = "PreToolUse"
    """The hook that can refuse or rewrite a call."""
    tool_hooks: ClassVar[tuple[str, ...]] = (
        "PreToolUse",
        "PermissionRequest",
        "PostToolUse",
        "PostToolUseFailure",
    )
    """The hooks before and after a call, which a headless run answers as a pane does."""
    model_hooks: ClassVar[tuple[str, ...]] = ("PreToolUse", "MessageDisplay", "Stop", "StopFailure")
    """The hooks that show that a prompt has gone to the model."""
    session_gone: ClassVar[tuple[str, ...]] = ()
    """What it prints when it cannot resume a conversation."""

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self.hooked = False
        self.up_since: float | None = None
        """When it first showed its prompt."""
        self.busy = False
        """Whether a turn is open."""
        self.handed: str | None = None
        """The message whose receipt is due."""
        self.unconfirmed: str | None = None
        """The prompt that opened the turn, until a hook shows that it has gone to the model."""
        self.replies: list[str] = []
        """The model's final text for each prompt of the open turn that it has answered."""
        self.limit = Limit(setup)
        self.meter = setup.host.meter
        self.tasks = Tasks()
        self._open_requests: list[_OpenRequest] = []
        self._ending: asyncio.TimerHandle | None = None

    @property
    def title(self) -> str:
        return CLIS[str(self.setup.settings.cli)].title

    @property
    def holds_turn(self) -> bool:
        return self.hooked

    def close(self) -> None:
        self.tasks.cancel()
        self.keep_turn_open()
        self.limit.lift()

    def lost_session(self) -> bool:
        return (
            bool(self.setup.session)
            and not self.hooked
            and self.says_session_gone(self.pane.text())
        )

    @classmethod
    def says_session_gone(cls, text: str) -> bool:
        """Return whether a text holds one of `session_gone`, however it was wrapped."""
        return any(_without_spaces(words) in _without_spaces(text) for words in cls.session_gone)

    # State

    def read(self) -> AgentStatus:
        return self.limit.apply_to(self.look())

    def look(self) -> AgentStatus:
        """Return the status that the CLI shows, before any usage limit is applied."""
        raise NotImplementedError

    def observe(self, status: AgentStatus) -> None:
        self.limit.lift_if_due()
        self.meter.wake()
        at_prompt = status.state == "idle" or status.detail == CONNECTING.detail
        if at_prompt and self.up_since is None:
            self.up_since = time.monotonic()

    def typed(self) -> None:
        self.limit.lift()
        self.limit.skip_pause()

    def last_key_was_escape(self) -> bool:
        return _ESCAPE.fullmatch(self.pane.last_key) is not None

    def warn_hooks_missing(self, fix: str, *, headless: bool = False) -> None:
        """Warn the operator that the CLI's hooks are not arriving."""
        prompts = "are denied" if headless else "show only in its pane"
        self.setup.host.warn(
            "hooks",
            f"{self.setup.name}'s hooks are not arriving, so its prompts {prompts} "
            f"and the room's rules do not bind it. {fix}",
        )

    # Turns

    def prompted(self, text: str) -> None:
        """Open a turn, and give the room the receipt for this prompt."""
        self.keep_turn_open()
        self.limit.lift()
        self.unconfirmed = None if self.busy else text
        self.busy, self.handed = True, None
        self.setup.host.prompted(text)

    def refused(self, prompt: str, why: str) -> None:
        """Take back a prompt's receipt, and end the turn as an error if the prompt opened it.

        The user's own prompt hooks run beside ours, so their verdict comes after the receipt.
        """
        reason = self.describe_refusal(why)
        self.setup.host.refused(prompt, reason)
        if self.unconfirmed is not None:
            self.end_turn("error", reason)

    def describe_refusal(self, why: str) -> str:
        """Return what a sender is told about a refused prompt. `why` may be empty."""
        text = f"A hook of {self.setup.name}'s {self.title} refused the prompt"
        return f"{text}: {excerpt(why, 300)}" if why else f"{text}."

    def model_stopped(self, event: Json) -> None:
        """Keep the text of a `Stop` hook. It is the answer only once the CLI comes to rest.

        Until then another hook may send the model back, or a subagent's result may wake it.
        """
        if not self.busy:
            return
        if event.get("stop_hook_active"):
            self.drop_last_reply()
        self.replies.append(str(event.get("last_assistant_message") or ""))

    def drop_last_reply(self) -> None:
        del self.replies[-1:]

    def end_with_replies(self) -> None:
        self.end_turn("ok", "\n\n".join(filter(None, self.replies)))

    def said(self, *texts: str) -> None:
        if self.setup.settings.inline:
            for text in filter(str.strip, texts):
                self.setup.host.said(text)

    def end_turn(self, status: Ending, text: str) -> None:
        self.keep_turn_open()
        self.unconfirmed, self.replies = None, []
        if self.busy:
            self.busy = False
            self.setup.host.turn_ended(status, text, self.meter.take_soon)

    def end_turn_soon(self, status: Ending, wait: float = LAST_HOOK_WAIT) -> None:
        """End the turn after `wait` seconds, unless a hook that knows more ends it first."""
        if status == "ok" and self.replies:
            self.end_with_replies()
        elif self.busy and self._ending is None:
            wait = wait if self.hooked else 0
            self._ending = asyncio.get_running_loop().call_later(
                wait, self._end_turn_when_due, status
            )

    def keep_turn_open(self) -> None:
        """Cancel the ending that `end_turn_soon` scheduled."""
        if self._ending:
            self._ending.cancel()
            self._ending = None

    def end_due_turn(self, status: Ending) -> None:
        """End at once a turn that `end_turn_soon` is waiting to end, since another is beginning."""
        if self._ending:
            self.end_turn_without_hook(status)

    def end_turn_without_hook(self, status: Ending) -> None:
        """End a turn that the CLI shows to be over, and that no hook has ended."""
        if not self.end_if_refused():
            self.end_turn(status, "")

    def end_if_refused(self) -> bool:
        """End the turn if the screen says that a hook refused its prompt, and return whether so."""
        prompt = self.unconfirmed
        if prompt is None or (why := self.refusal_on_screen(prompt)) is None:
            return False
        self.refused(prompt, why)
        return True

    def refusal_on_screen(self, prompt: str) -> str | None:
        """Return a hook's reason if the screen says that it refused this prompt, or else None."""
        return reason_on_screen(self.pane.text(), prompt)

    def _end_turn_when_due(self, status: Ending) -> None:
        self._ending = None
        self.end_turn_without_hook(status)
        self.setup.changed()

    # Hooks

    async def record_hook(self, event: Json) -> None:
        """Record what any hook tells us, whether or not it is answered."""
        if not self.hooked:
            self.hooked = True
            self.setup.host.warn("hooks", None)
        if event.get("hook_event_name") in self.model_hooks:
            self.unconfirmed = None
        if "agent_id" not in event:
            await self.meter.follow(self.setup.settings, event.get("transcript_path"))
        self.meter.wake()

    async def hook(self, event: Json) -> Json:
        await self.record_hook(event)
        try:
            return await self.answer(str(event.get("hook_event_name")), event)
        finally:
            self.setup.changed()

    async def answer(self, name: str, event: Json) -> Json:
        """Return the answer to the hook with this name."""
        raise NotImplementedError

    def call_in_event(self, call: Json) -> tuple[str, Json, str]:
        """Return the tool, input and folder of a hook's event."""
        input = call["tool_input"]
        fields = input if isinstance(input, dict) else {"input": input}
        return str(call["tool_name"]), fields, str(call.get("cwd") or self.setup.cwd)

    async def ask(self, call: Json, *, insist: str = "") -> Decision:
        """Put a hook's call to the room. `withdraw` ends the wait, and so does cancelling."""
        asking = self.setup.host.ask(
            *self.call_in_event(call), call.get("agent_type"), insist=insist
        )
        question = _OpenRequest(call, asyncio.create_task(asking))
        self._open_requests.append(question)
        try:
            await asyncio.wait([question.answer])
        finally:
            self._open_requests.remove(question)
            question.answer.cancel()
        try:
            return WITHDRAWN if question.answer.cancelled() else question.answer.result()
        except StoreError as error:
            return Decision(behavior="withdrawn", by=SYSTEM, message=str(error))

    def open_calls(self) -> list[Json]:
        return [question.call for question in self._open_requests]

    def withdraw(self, chosen: Callable[[Json], bool]) -> None:
        """Withdraw each open request whose hook event `chosen` accepts."""
        for question in self._open_requests:
            if chosen(question.call):
                question.answer.cancel()


def _without_spaces(text: str) -> str:
    return "".join(text.casefold().split())


def hook_output(name: str, **fields: object) -> Json:
    """Return a hook's answer in the `hookSpecificOutput` form, or {} if it has no fields."""
    return {"hookSpecificOutput": {"hookEventName": name, **fields}} if fields else {}


def command_hooks(command: str, timeout: int) -> list[Json]:
    return [{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]


def hooks_with_requests(*brief: str) -> dict[str, list[Json]]:
    """Return Claude-style settings for the `brief` hooks, and the two that await a decision."""
    return {event: command_hooks(HOOK_COMMAND, BRIEF) for event in brief} | {
        "PreToolUse": command_hooks(GUARD_COMMAND, WEEK),
        "PermissionRequest": command_hooks(HOOK_COMMAND, WEEK),
    }
