"""Defines a profile, which launches one kind of program, reads its state and talks to it."""

from __future__ import annotations

import shlex
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Protocol

from control_room.agents.meter import Meter
from control_room.agents.sandbox.limits import Limits
from control_room.agents.shell_guard import ShellGuard, has_fallback
from control_room.agents.status import AgentStatus
from control_room.base.errors import RoomError
from control_room.config.profiles import ProfileSettings
from control_room.config.settings import AgentSettings
from control_room.model import Decision, Json
from control_room.model.turns import Measure
from control_room.terminal import encode
from control_room.terminal.input import Key
from control_room.terminal.pane import Pane
from control_room.vendors import CLIS

HOOK_CLIENT = [sys.executable, "-I", "-S", str(Path(__file__).parents[1] / "cli" / "hook.py")]
HOOK_COMMAND = shlex.join(HOOK_CLIENT)

TYPING_PAUSE = 1.0
"""Seconds after the operator's last key in which it may not be on the screen yet."""

DRAFT = "has a draft in its input"
Ending = Literal["ok", "error", "interrupted"]


class RuleMatch(NamedTuple):
    """Says that a `deny` or `ask` rule covers a call, even one the CLI would not ask about."""

    decision: Literal["deny", "ask"]
    reason: str
    """What the agent is told."""


class Host(Protocol):
    """Gives one agent's profile what it needs from the room."""

    @property
    def meter(self) -> Meter:
        """Return the meter that charges the agent for its requests to a model."""

    @property
    def session(self) -> str | None:
        """Return the conversation that a turn starting now would resume, or None."""

    def prompted(self, text: str) -> None:
        """Record that the program took this prompt. That is the receipt for its messages."""

    def refused(self, text: str, reason: str) -> None:
        """Record that the program refused its last prompt, so the model never read it."""

    def said(self, text: str) -> None:
        """Pass on clean text that the model wrote. Each piece is reported once."""

    def turn_event(self, data: Json) -> None:
        """Record one step of a headless turn."""

    def turn_ended(self, status: Ending, text: str, measure: Measure | None = None) -> None: ...

    def program_started(self) -> None:
        """Note that the program is running."""

    async def checkpoint_taken(self) -> None:
        """Wait until the open turn's checkpoint is taken, or has failed."""

    def program_ended(self) -> None:
        """Close any turn or request that was open, since the program has gone."""

    def keep_session(self, session: str | None) -> None:
        """Store the conversation to resume at the next start, or None to start afresh."""

    def warn(self, topic: str, text: str | None) -> None:
        """Tell the operator of a problem, or with None that it is over."""

    def ask_for_host(self, host: str, command: str) -> bool:
        """Request a host that the sandbox refused, and return whether an answer is to come."""

    async def added_hosts(self) -> tuple[str, ...]:
        """Return the hosts that rules and approvals add to the sandbox of the coming launch."""

    async def check_rules(self, tool: str, input: Json, cwd: str) -> RuleMatch | None:
        """Return the `deny` or `ask` rule's verdict on a call, or None. A denial is recorded."""

    async def allow_by_rule(self, tool: str, input: Json, cwd: str, subagent: str | None) -> bool:
        """Return whether `ask` would allow a call without a person. Only an allow is recorded."""

    async def ask(
        self,
        tool: str,
        input: Json,
        cwd: str,
        subagent: str | None = None,
        *,
        insist: str = "",
        partial: str = "",
    ) -> Decision:
        """Wait for a decision. Cancelling withdraws the request.

        `insist` says why a person must decide even if an allow rule covers the call. `partial` says
        why the input may not be the whole call, which then takes only a person's yes or no.
        """


@dataclass(frozen=True)
class LaunchSetup:
    """Holds what one launch of an agent has to work with."""

    name: str
    settings: AgentSettings
    pane: Pane
    host: Host
    cwd: Path
    outbox: Path
    files: Path
    """A private folder for what the profile generates."""
    instructions: str
    session: str | None
    changed: Callable[[], None]
    """Asks for `Profile.read` to be called again."""
    env: Mapping[str, str] = field(default_factory=dict)
    """What the program's environment will hold, apart from the profile's own additions."""
    described: ProfileSettings | None = None
    """What `profiles:` says of this agent's CLI."""
    readable: tuple[Path, ...] = ()
    """The folders in which the room leaves files for it."""
    may_be_shell: bool = False
    """Whether the user wrote `cli: generic`, and so lets a shell or a REPL be the agent."""
    sandbox: Limits | None = None
    """What its commands are confined to, if they are."""


@dataclass(frozen=True)
class Launch:
    """Holds the command line and the extra variables that start a program."""

    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)


STARTING = AgentStatus("starting", obstacle="is starting")
WORKING = AgentStatus("working", obstacle="is working")


def in_dialog(detail: str = "dialog") -> AgentStatus:
    return AgentStatus("blocked", detail, "has a dialog open")


class Profile:
    """Runs a plain pane, and is the base of all profiles. An instance serves one launch."""

    reads_screen: ClassVar[bool] = False
    """Whether `read` depends on the screen, and so must be called after output and keys."""
    reports_text: ClassVar[bool] = False
    """Whether it gives the model's text to `Host.said`. If not, the room reads the screen."""
    may_hide_draft: ClassVar[bool] = False
    """Whether it can report that it is free while the operator has a draft in its input."""

    def __init__(self, setup: LaunchSetup) -> None:
        self.setup = setup
        self.pane = setup.pane
        self.started = time.monotonic()
        opted_in = setup.may_be_shell and not has_fallback(setup.settings.command)
        self.guard = ShellGuard(setup.pane, opted_in=opted_in)
        self.report: dict[str, str] = {}
        """The program's latest OSC 7501 report on itself."""

    @property
    def holds_turn(self) -> bool:
        """Return whether the program reports each prompt, and waits for the room before it acts.

        If not, the turn's checkpoint is taken before a message or the operator's Enter reaches it.
        """
        return False

    async def prepare(self) -> Launch:
        """Write any files that the program needs, and return how to start it."""
        return Launch(self.command())

    def inherited(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """Return the part of the room's environment that the program gets."""
        return env

    async def start(self, argv: list[str], env: dict[str, str]) -> None:
        await self.pane.start(argv, env=env, cwd=self.setup.cwd)

    def command(self, *flags: str) -> list[str]:
        """Return the command line: the program, these flags, then the user's `args`."""
        return self.program_with(*flags, *self.setup.settings.args)

    def program_with(self, *arguments: str) -> list[str]:
        """Return a command line of the program with only these arguments."""
        settings, described = self.setup.settings, self.setup.described
        command = settings.command or (described.command if described else None)
        if isinstance(command, str):
            line = command.rstrip() + (' "$@"' if arguments else "")
            return ["/bin/sh", "-c", line, *(["sh", *arguments] if arguments else [])]
        cli = str(settings.cli)
        program = CLIS[cli].program if cli in CLIS else cli
        return [*(command or [program]), *arguments]

    def user_passes(self, *flags: str) -> bool:
        """Return whether the agent's own `args` or `command` hold one of these flags."""
        return self.setup.settings.passes(*flags)

    def read(self) -> AgentStatus:
        """Return the program's status. This must have no effects."""
        return AgentStatus("unknown", "running", "is a plain pane")

    def observe(self, status: AgentStatus) -> None:
        """React to a status that the agent has just taken on."""

    def reported(self, fields: dict[str, str]) -> None:
        """Take an OSC 7501 report from the program."""
        self.report = fields

    def typed(self) -> None:
        """React to the operator typing into the pane."""

    async def hand_over(self, text: str) -> None:
        """Give the program a message. Called only while `read` names no obstacle."""
        raise NotImplementedError("a plain pane is never typed into")

    async def hook(self, event: Json) -> Json:
        """Answer one of the CLI's hooks. An empty answer leaves the decision to the CLI."""
        return {}

    def edit_note(self, tool: str) -> str | None:
        """Return what a card must say if this CLI cannot apply an edit or pass on a reason."""
        return None

    def connect_plugin(self, submit: Callable[[Json], None]) -> Callable[[], None]:
        """Send messages through a plugin that is listening. Return the function that stops this."""
        raise RoomError(f"{self.setup.name}'s CLI has no plugin that listens here.")

    def interrupt(self) -> None:
        """Stop the turn that is under way."""
        self.pane.write(encode.key(self.pane.emulator, Key("escape")))

    def cancel(self) -> bool:
        """Stop a headless turn. Return False if there was none."""
        return False

    def may_restart(self) -> bool:
        """Return whether a restart at this instant would lose no turn and no draft."""
        status = self.read()
        return status.state == "idle" and status.obstacle is None

    def lost_session(self) -> bool:
        """Return whether the program exited because it could not resume its conversation."""
        return False

    def close(self) -> None:
        """Release what the profile holds, since the program has gone."""

    def idle(self, *, draft: bool) -> AgentStatus:
        """Return the status of a program that is at its prompt and takes messages by paste."""
        if draft:
            return AgentStatus("idle", "draft", DRAFT)
        wait = self.pane.last_input + TYPING_PAUSE - time.monotonic()
        return (
            AgentStatus("idle", "", "is being typed into", wait)
            if wait > 0
            else AgentStatus("idle")
        )
