"""Drives GitHub Copilot CLI in a pane.

Hooks give receipts and apply the rules. Its record says how a turn ended and what each dialog asks,
and its screen says when it has come to rest. Its own dialog stays the gate, and gets the decision
as keys: no hook of ours ever allows a call.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
import uuid

from control_room.agents.copilot import launch, record, screen
from control_room.agents.copilot.dialogs import Dialogs
from control_room.agents.copilot.events import Conversation, Prompt
from control_room.agents.grants import Grants, redo_request
from control_room.agents.hooked import MENU
from control_room.agents.limits import is_refusal
from control_room.agents.pasted import Pasted, escape_mentions, paste
from control_room.agents.profile import STARTING, WORKING, Ending, Launch, LaunchSetup, in_dialog
from control_room.agents.returned_message import ReturnedMessage
from control_room.agents.screen_waiter import ScreenWaiter
from control_room.agents.status import AgentStatus
from control_room.base.text import excerpt
from control_room.model import OPERATOR, Json
from control_room.terminal import encode
from control_room.terminal.input import Key
from control_room.vendors.copilot import SPEC

_ANSWERING = AgentStatus("working", "answering", WORKING.obstacle)
_READ_EVERY = 0.1
_WRITTEN_WITHIN = 3.0
"""The record is written in the background, so it is read for this long after output or a prompt."""
_SHOWS_WITHIN = 20.0
_ESCAPES_PAIR_WITHIN = 2.0
_PASTED_FILE = "<pasted_content file="
_NOTE = "Control Room: "


class Copilot(Pasted):
    """Launches Copilot CLI, reads its state, and answers its hooks and dialogs."""

    session_gone = ("No session, task, or name matched",)
    prompt_hook = "userPromptSubmitted"
    before_tool = "preToolUse"
    model_hooks = ()

    def __init__(self, setup: LaunchSetup) -> None:
        super().__init__(setup)
        self._session = setup.session or str(uuid.uuid4())
        self._conversation = Conversation()
        self._events = record.NewEvents(record.path_of(self._session, setup.env))
        self._reading = asyncio.Lock()
        self._following: asyncio.Task[None] | None = None
        self._waiter = ScreenWaiter(setup.changed)
        self._dialogs = Dialogs(self.pane, self._waiter, self._waiting_prompts)
        self._deciding: dict[Prompt, asyncio.Task[None]] = {}
        self._closing_rewind: asyncio.Task[None] | None = None
        self._returned = ReturnedMessage()
        self._approved = Grants(SPEC.name)
        """The calls that were approved before a dialog opened, as the model made them."""
        self._approvers: dict[str, str] = {}
        """Who approved each call, by its id. One may raise a dialog for its path, then another."""
        self._prompted_at = 0.0

    async def prepare(self) -> Launch:
        setup = self.setup
        flags = await asyncio.to_thread(launch.write_launch_files, setup)
        flags += launch.mode_flags(setup.settings.permission_mode)
        if setup.settings.model:
            flags.append(f"--model={setup.settings.model}")
        if not self.user_passes("--resume", "-r", "--continue", "--session-id"):
            flags.append(f"{'--resume' if setup.session else '--session-id'}={self._session}")
        await self._follow_session(self._session)
        return Launch(self.command(*flags))

    async def start(self, argv: list[str], env: dict[str, str]) -> None:
        # The agent's own `env` may name folders too, so ours is added to the final value.
        name, ours = launch.INSTRUCTIONS_VARIABLE, str(launch.plugin_folder(self.setup))
        await super().start(argv, env | {name: ",".join(filter(None, (env.get(name), ours)))})

    # State

    def look(self) -> AgentStatus:
        text = self.pane.text()
        if screen.read_dialog(text):
            if self._dialogs.answering.intersection(self._waiting_prompts()[:1]):
                return _ANSWERING
            return in_dialog("dialog" if self.up_since else "first-run dialog")
        shown = screen.read_input(text)
        if self._conversation.asking and shown.box == "absent":
            return in_dialog("question")
        if self.busy or shown.working:
            return WORKING
        if shown.box == "absent":
            return MENU if self.up_since else STARTING
        return STARTING if shown.loading else self.idle(draft=shown.box == "draft")

    def observe(self, status: AgentStatus) -> None:
        super().observe(status)
        self._dialogs.observe()
        self._waiter.saw_change()
        if status.detail == "draft" and not self.handed:
            self._clear_returned_message()
        in_use = self.busy or self.handed or status.state in ("working", "blocked")
        if in_use and (self._following is None or self._following.done()):
            self._following = self.tasks.start(self._follow_record())

    def _clear_returned_message(self) -> None:
        # A message is pasted only into an empty box, so the label of a paste can only be ours.
        text = screen.read_input(self.pane.text()).text
        if self._returned.take(text, is_label=screen.is_paste_label(text)):
            self._press_escape_twice()

    def _at_rest(self) -> bool:
        return not (screen.read_input(self.pane.text()).working or self._waiting_prompts())

    def typed(self) -> None:
        super().typed()
        self._returned.typed(self.pane.last_key)
        if self.last_key_was_escape():  # No interrupt takes effect while a hook waits.
            self.withdraw(lambda call: call["hook_event_name"] == self.before_tool)

    def interrupt(self) -> None:
        if screen.read_input(self.pane.text()).working:
            self._press_escape_twice()

    def _press_escape_twice(self) -> None:
        """Stop the turn, or at rest, clear the input box."""
        self.pane.write(encode.key(self.pane.emulator, Key("escape")) * 2)
        if self._closing_rewind:
            self._closing_rewind.cancel()
        self._closing_rewind = self.tasks.start(self._close_rewind(self.pane.last_input))

    async def _close_rewind(self, typed: float) -> None:
        """Close the list that our keys open if the turn has ended just before they arrive."""

        def is_ours() -> bool:
            return self.pane.last_input == typed and screen.offers_rewind(self.pane.text())

        while await self._waiter.until(is_ours, _SHOWS_WITHIN):
            self.pane.write(encode.key(self.pane.emulator, Key("escape")))
            await asyncio.sleep(_ESCAPES_PAIR_WITHIN)

    async def submit(self, text: str) -> None:
        """Paste the text, and press Enter once the box shows it, unless the operator has typed."""
        typed = self.pane.last_input
        self._returned.remember(escape_mentions(text))
        self.pane.write(paste(escape_mentions(text)))
        shown = await self._waiter.until(lambda: self.look().detail == "draft", _SHOWS_WITHIN)
        if shown and self.pane.last_input == typed:
            self.pane.write(b"\r")

    # The record

    async def _follow_session(self, session: str) -> None:
        """Follow a conversation's record from its end."""
        path = record.path_of(session, self.setup.env)
        async with self._reading:
            self._events = record.NewEvents(path)
            self._session, self._conversation = session, Conversation()
        await self.meter.follow(self.setup.settings, str(path))

    async def _follow_record(self) -> None:
        while True:
            await self._read_record()
            if time.monotonic() > max(self.pane.last_output, self._prompted_at) + _WRITTEN_WITHIN:
                break
            await asyncio.sleep(_READ_EVERY)
        if self.busy and self._at_rest() and screen.read_input(self.pane.text()).box != "absent":
            self.end_turn("interrupted", "")  # A prompt that is taken back leaves no trace.
            self.setup.changed()

    async def _read_record(self) -> None:
        """Act on what the record has gained."""
        async with self._reading:
            events = await asyncio.to_thread(self._events.read)
            for event in events:
                with contextlib.suppress(LookupError, TypeError, AttributeError):
                    self._conversation.add(event)  # The format is the CLI's own, and may change.
        was_busy = self.busy
        self._follow_turn()
        self._follow_prompts()
        if events or self.busy != was_busy:
            self.setup.changed()

    def _follow_turn(self) -> None:
        conversation = self._conversation
        for prompt in conversation.taken:
            if not self.hooked:
                self.warn_hooks_missing("`control-room doctor` may say why.")
            if not self.busy or not self.hooked:  # A subagent's result wakes it with no hook.
                self._take_prompt(prompt)
            self.unconfirmed = None
        self.said(*conversation.texts)
        conversation.taken, conversation.texts = [], []
        at_rest = not conversation.stopping and self._at_rest()
        if conversation.refusal is not None and self.unconfirmed is not None:
            self.refused(self.unconfirmed, conversation.refusal)
        elif conversation.outcome and self.unconfirmed is None and at_rest:
            self.end_turn(*conversation.outcome)
        conversation.refusal = None

    def _take_prompt(self, prompt: str) -> None:
        self._prompted_at = time.monotonic()
        self.setup.host.keep_session(self._session)
        # A paste of more than 20 KB becomes a file, and the prompt only names that.
        self.prompted(self.handed if self.handed and prompt.startswith(_PASTED_FILE) else prompt)

    def end_turn(self, status: Ending, text: str) -> None:
        self._conversation.outcome = None
        self._conversation.asking.clear()
        if status == "error" and is_refusal(text):
            self.limit.refused(text)
        if status == "interrupted" and any(each.startswith(_NOTE) for each in self.pending_texts):
            self.busy = False  # Our note continues the work, so its record stays open.
            return
        self.forget_approvals()
        self._approved.clear()
        self._approvers.clear()
        super().end_turn(status, text)

    # Dialogs

    def _waiting_prompts(self) -> list[Prompt]:
        return list(self._conversation.prompts.values())

    def _follow_prompts(self) -> None:
        """Put each new dialog to the room, and withdraw those that the pane has answered."""
        waiting = self._waiting_prompts()
        for prompt in [each for each in self._deciding if each not in waiting]:
            self._deciding.pop(prompt).cancel()
        for prompt in waiting:
            if prompt.answerable and prompt not in self._deciding:
                self._deciding[prompt] = self.tasks.start(self._decide(prompt))

    async def _decide(self, prompt: Prompt) -> None:
        assert prompt.call
        since = time.monotonic()
        call = {
            "hook_event_name": "dialog",
            "tool_name": prompt.call.tool,
            "tool_input": prompt.call.input,
            "agent_type": "subagent" if prompt.call.subagent else None,
        }
        tool, input, _ = self.call_in_event(call)
        if prompt.call_id not in self._approvers and self._approved.take(tool, input):
            self._approvers[prompt.call_id] = OPERATOR
        if not prompt.is_covered(self._approvers.get(prompt.call_id)):
            input = prompt.as_it_will_run(input)
            decision = await self.ask(call | {"tool_input": input}, insist=prompt.reason_to_ask)
            if decision.behavior == "withdrawn":
                return
            if decision.behavior == "deny":
                await self._refuse(prompt, since, decision.explanation())
                return
            if decision.input is not None:
                self.grants.add(tool, decision.input, instead_of=input)
                await self._refuse(prompt, since, redo_request(tool, decision.input))
                return
            self._approvers[prompt.call_id] = decision.by
        await self._dialogs.allow(prompt, since)

    async def _refuse(self, prompt: Prompt, since: float, reason: str) -> None:
        if await self._dialogs.refuse(prompt, since, reason):
            about = excerpt(prompt.subject)
            self.pending_texts.insert(0, f"{_NOTE}Your call about {about} was not run. {reason}")

    # Hooks

    async def answer(self, name: str, event: Json) -> Json:
        fields = event["fields"]
        own = "agentId" not in fields
        if name == self.prompt_hook:
            if own:
                await self._prompt_submitted(fields)
            return {}
        tool = await self._tool_name(fields["toolName"])
        if tool is None:
            return _denial("Control Room could not tell which MCP server has this tool.")
        call = {
            "hook_event_name": name,
            "tool_name": tool,
            "tool_input": fields["toolArgs"],
            "cwd": fields["cwd"],
        } | ({} if own else {"agent_id": fields["agentId"], "agent_type": fields.get("agentType")})
        if name == self.before_tool:
            return await self._before_tool(call)
        self._approved.take(*self.call_in_event(call)[:2])  # It may have run without a dialog.
        notes = self.after_tool(name, call).get("hookSpecificOutput")
        return {"additionalContext": notes["additionalContext"]} if notes else {}

    async def _prompt_submitted(self, fields: Json) -> None:
        await self._read_record()
        # The record lags, so it may not say yet that this prompt is a stop hook's.
        written_by = time.monotonic() + _WRITTEN_WITHIN
        while self._conversation.stopping and time.monotonic() < written_by:
            await asyncio.sleep(_READ_EVERY)
            await self._read_record()
        if self._conversation.outcome and self.unconfirmed is None:
            self.end_turn(*self._conversation.outcome)  # A queued prompt follows with no rest.
        if fields["sessionId"] != self._session:
            self.end_turn("interrupted", "")
            await self._follow_session(fields["sessionId"])
        self._take_prompt(fields["prompt"])

    async def _tool_name(self, name: str) -> str | None:
        """Return a tool's name as rules know it. Only the record can split that of an MCP tool."""
        if "-" not in name:
            return name
        known = self._conversation.mcp_tools
        await self._waiter.until(lambda: name in known, _SHOWS_WITHIN)
        return known.get(name)

    async def _before_tool(self, call: Json) -> Json:
        verdict = await self.check(call)
        if verdict.refusal:
            return _denial(verdict.refusal)
        if verdict.approved:
            self._approved.add(*self.call_in_event(call)[:2])
        if not verdict.edited:
            return {}
        is_text = isinstance(call["tool_input"], str)  # A patch is.
        return {"modifiedArgs": verdict.input["input"] if is_text else verdict.input}


def _denial(reason: str) -> Json:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}
