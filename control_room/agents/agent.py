"""Starts and stops one agent's program in its pane, and tracks that program's state."""

from __future__ import annotations

import asyncio
import shlex
import signal
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from control_room.agents.environment import agent_environment
from control_room.agents.instructions import (
    instructions,
    link_notes,
    port_notes,
    sandbox_notes,
    worktree_notes,
)
from control_room.agents.ports import Ports
from control_room.agents.profile import STARTING, Host, LaunchSetup, Profile
from control_room.agents.profiles import profile_for
from control_room.agents.sandbox.confinement import Confinement, confine
from control_room.agents.status import AgentStatus
from control_room.agents.versions import find_age_problem
from control_room.base import workers
from control_room.base.background import Tasks
from control_room.base.errors import RoomError, explain
from control_room.base.paths import RUN_CONFIG, RoomPaths
from control_room.base.text import suggestion
from control_room.config import keys
from control_room.config.current import CurrentSettings
from control_room.config.settings import AgentSettings
from control_room.model import AgentSummary, State
from control_room.model.events import AgentChanged, Events
from control_room.model.linked_teams import LinkedTeam
from control_room.terminal.pane import Pane
from control_room.vendors import CLIS

_LOOK_AFTER = 0.05
"""Output has the screen read again this much later, so that a flood costs few readings."""


def _ignore() -> None:
    """Do nothing, since nothing is read from a plain pane."""


@dataclass(frozen=True)
class Workplace:
    """Describes an agent's worktree."""

    folder: Path
    branch: str
    setup: str | None
    done: Path
    """A file that says that the set-up command has succeeded."""

    def around(self, argv: list[str]) -> list[str]:
        """Return a command line that runs the worktree's set-up once, and then the agent.

        The set-up runs in the pane, where it can be watched. It may read from a terminal, but not
        from a pipe, which holds input for the agent.
        """
        if not self.setup:
            return argv
        done, folder, setup = map(shlex.quote, (str(self.done), str(self.folder), self.setup))
        failed = "{ echo 'The set-up command of the worktree failed.' >&2; exit 1; }"
        run = f"(test -t 0 || exec < /dev/null; cd {folder} && sh -c {setup}) >&2"
        once = f"test -e {done} || {{ {run} && : > {done}; }} || {failed}"
        return ["/bin/sh", "-c", f'{once}; exec "$@"', "sh", *argv]


@dataclass
class AgentServices:
    """Holds what all the agents of a room share."""

    paths: RoomPaths
    settings: CurrentSettings
    environment: Callable[[], Mapping[str, str]]
    """Returns the variables that every program starts with."""
    events: Events
    team: Callable[[], Mapping[str, AgentSettings]]
    host: Callable[[Agent], Host]
    workplace: Callable[[Agent], Awaitable[Workplace | None]]
    ports: Ports
    linked: Mapping[str, LinkedTeam]


class Agent:
    """Holds a name, a pane, and the state of the program that runs in it."""

    def __init__(
        self,
        name: str,
        settings: AgentSettings,
        services: AgentServices,
        spawner: str | None = None,
    ) -> None:
        self.name = name
        self.settings = settings
        self.spawner = spawner
        self.session: str | None = None
        self.workplace: Workplace | None = None
        self.confinement = Confinement()
        """What confines its latest launch, or why nothing does."""
        self.over_budget = False
        self.requests = 0
        """How many of its requests are open."""
        self.typed_at = 0.0
        """When the operator last typed in its pane."""
        self.host = services.host(self)
        self.profile: Profile | None = None
        """None while no program runs."""
        self.reports_text = False
        """Whether its latest profile reports the model's text. This outlasts the program."""
        self.on_status_change: Callable[[], None] = lambda: None
        self.on_typed: Callable[[], None] = lambda: None
        self.on_exit: Callable[[], None] = lambda: None
        self.status = STARTING
        self.state_since = time.time()
        self.outbox = services.paths.outbox(name)
        self._services = services
        self._timer: asyncio.TimerHandle | None = None
        self._tasks = Tasks()
        self._changing = asyncio.Lock()
        self.pane = Pane(scrollback=services.settings.value.scrollback)
        self.pane.on_status = self._reported
        self.pane.on_input = self._typed
        self.pane.on_exit = self._exited

    @property
    def cli(self) -> str:
        return self.settings.cli or ""

    @property
    def plain(self) -> bool:
        return not self.settings.cli

    @property
    def state(self) -> State:
        return self.status.state

    @property
    def detail(self) -> str:
        return self.status.detail

    @property
    def failed_to_start(self) -> bool:
        """Whether its last start ended before its program ran."""
        causes = ("no worktree", "cannot start", "not installed")
        return self.state == "exited" and self.detail in causes

    @property
    def needs_you(self) -> bool:
        return self.state == "blocked"

    @property
    def waits_in_pane(self) -> bool:
        """Return whether the agent needs the person for something that is not in the queue."""
        return self.needs_you and not self.requests

    def summary(self) -> AgentSummary:
        return AgentSummary(
            name=self.name,
            state=self.state,
            detail=self.detail,
            waits_in_pane=self.waits_in_pane,
            activity=self.state,
            cli=self.cli,
        )

    @property
    def cwd(self) -> str:
        if self.workplace:
            root = self._services.paths.root
            return str(
                self.workplace.folder / self.settings.folder(root).resolve().relative_to(root)
            )
        paths, private = self._services.paths, self.settings.headless and not self.settings.cwd
        return str(paths.workspace(self.name) if private else self.settings.folder(paths.root))

    # Life

    async def start(self) -> None:
        """Run the program, after ending whatever the pane ran before."""
        async with self._changing:
            await self._stop()
            self._take(STARTING)
            try:
                self.workplace = await self._services.workplace(self)
            except RoomError as error:
                self._ended("no worktree", str(error))
                return
            try:
                await self._confine()
            except (RoomError, OSError) as error:
                self._ended("cannot start", f"Cannot prepare the sandbox: {explain(error)}")
                return
            await self._services.ports.assign(self.name)
            setup = self._make_setup()
            try:
                profile = profile_for(self.settings, self._services.settings.value.profiles)(setup)
                await self._launch(profile)
            except RoomError as error:
                self._ended("cannot start", str(error))
            except OSError as error:
                self._could_not_start(profile, error)

    def cancel_turn(self) -> None:
        """Cancel the headless turn. Raises RoomError if there is none."""
        if self.profile is None or not self.profile.cancel():
            raise RoomError(
                f"{self.name} is not in a headless turn. In a pane, use the CLI's own key."
            )

    async def close(self) -> None:
        await self._tasks.close()
        self.host.warn("version", None)
        async with self._changing:
            await self._stop()

    async def _stop(self) -> None:
        self._forget_program()
        await self.pane.stop()
        await self.host.meter.close()

    async def _confine(self) -> None:
        """Work out the sandbox of the coming launch."""
        services = self._services
        env = {**services.environment(), **self.settings.env}
        room, folder = services.settings.value, Path(self.cwd)
        self.confinement = await workers.PROGRAMS.run(
            confine, self.name, self.settings, room, services.paths, folder, env
        )
        if limits := self.confinement.limits:
            hosts = tuple(dict.fromkeys([*limits.hosts, *await self.host.added_hosts()]))
            self.confinement = replace(self.confinement, limits=replace(limits, hosts=hosts))
        if self.settings.sandbox and self.spawner and self.confinement.problem:
            raise RoomError(self.confinement.problem)  # It would be its spawner's way out.

    def _make_setup(self) -> LaunchSetup:
        services = self._services
        branch = self.workplace.branch if self.workplace else None
        limits = self.confinement.limits
        return LaunchSetup(
            name=self.name,
            settings=self.settings,
            pane=self.pane,
            host=self.host,
            cwd=Path(self.cwd),
            outbox=self.outbox,
            files=services.paths.agent_files(self.name),
            instructions=instructions(self.name, services.team(), self.outbox)
            + worktree_notes(branch, services.team(), confined=limits is not None)
            + link_notes(services.linked.values())
            + port_notes(services.ports.of(self.name))
            + sandbox_notes(limits),
            session=self.session,
            changed=self.refresh,
            env={**services.environment(), **self.settings.env},
            described=services.settings.value.profiles.get(self.cli),
            readable=(services.paths.attachments, services.paths.long_messages),
            # `run` writes `cli: generic` for any command line, which is no choice of the user's.
            may_be_shell=self.cli == "generic" and not services.paths.config.match(RUN_CONFIG),
            sandbox=limits,
        )

    async def _launch(self, profile: Profile) -> None:
        setup = profile.setup
        manual = setup.files / "instructions.md"

        def write_manual() -> None:
            setup.files.mkdir(parents=True, exist_ok=True)
            manual.write_text(setup.instructions)

        await asyncio.to_thread(write_manual)
        launch = await profile.prepare()
        own = agent_environment(self.name, setup.cwd, self.outbox, manual, self.spawner)
        env = {
            **profile.inherited(self._services.environment()),
            **launch.env,
            **self._services.ports.environment(self.name),
            **self.settings.env,
            **own,
        }
        self.profile = profile
        self.reports_text = profile.reports_text
        self.pane.on_output = (
            partial(self._look_in, _LOOK_AFTER) if profile.reads_screen else _ignore
        )
        await profile.start(
            self.workplace.around(launch.argv) if self.workplace else launch.argv, env
        )
        self.host.program_started()
        self.refresh()
        self._tasks.start(self._warn_if_too_old(setup))

    async def _warn_if_too_old(self, setup: LaunchSetup) -> None:
        """Check the CLI's version beside its launch. An agent's own `command` may be anything."""
        spec = None if setup.settings.command else CLIS.get(self.cli)
        problem = await find_age_problem(spec, setup.env) if spec else None
        if setup.settings is self.settings:
            self.host.warn("version", problem and f"{self.name} may not work. {problem}")

    def _could_not_start(self, profile: Profile, error: OSError) -> None:
        program = profile.command()[0]
        detail, text = "cannot start", f"Cannot start {program}: {error}."
        if not profile.setup.cwd.is_dir():
            text = f"The folder {profile.setup.cwd} does not exist. Create it."
        elif isinstance(error, FileNotFoundError):
            spec = CLIS.get(self.cli)
            guess = suggestion(program, set(CLIS) - {program}).strip() or "Install it."
            how = f"Install it with: {spec.install}" if spec and spec.install else guess
            detail, text = "not installed", f"{program} is not installed, or not on PATH. {how}"
        self._ended(detail, text)

    def _exited(self, status: int) -> None:
        if self.profile is None:
            return  # We stopped it.
        self._tasks.start(self.host.meter.close())
        if status and self.profile.lost_session():
            self._forget_program()
            self.host.keep_session(None)
            text = f"{self.name}'s last conversation could not be resumed, so it starts afresh."
            self.pane.notice(text)
            self.host.warn("session", text)
            self._tasks.start(self.start())
        elif status < 0:
            name = signal.strsignal(-status) or f"signal {-status}"
            self._ended(name.lower(), f"{self.name} was ended by a signal: {name}.")
        else:
            self._ended(f"status {status}", f"{self.name} exited with status {status}.")

    def _ended(self, detail: str, text: str) -> None:
        self._forget_program()
        key = keys.describe(self._services.settings.value.keys, "restart")
        self.pane.notice(
            f"{text}\nTo restart it, press {key} or run: control-room restart {self.name}"
        )
        self._take(AgentStatus("exited", detail, "is not running"))
        self.on_exit()

    def _forget_program(self) -> None:
        profile, self.profile = self.profile, None
        if profile:
            profile.close()
            self.host.program_ended()
            self._take(AgentStatus("exited", "", "is not running"))

    # State

    def look(self) -> AgentStatus:
        """Return the program's status at this instant. This has no effects."""
        if self.profile is None:
            return self.status
        if self.requests:
            return AgentStatus("blocked", "approval", "is waiting for an approval")
        status = self.profile.read()
        if self.over_budget and status.state in ("idle", "working"):
            return AgentStatus("blocked", "over budget", "is over budget")
        return status if self.plain else self.profile.guard.apply_to(status)

    def refresh(self) -> None:
        """Read the program's state, and tell whoever follows it."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if profile := self.profile:
            status = self.look()
            if status.recheck_after is not None:
                self._look_in(status.recheck_after)
            profile.guard.observe(status)
            profile.observe(status)
            self._take(status)

    def _take(self, status: AgentStatus) -> None:
        before, self.status = self.status, status
        if before.state != status.state:
            self.state_since = time.time()
        if (before.state, before.detail) != (status.state, status.detail):
            self._services.events.emit(AgentChanged(self.name, status.state, status.detail))
        if status.obstacle is None or status.obstacle != before.obstacle:
            self.on_status_change()

    def _look_in(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        when = loop.time() + seconds
        if self._timer is None or self._timer.when() > when:
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_at(when, self.refresh)

    def _reported(self, fields: dict[str, str]) -> None:
        if self.profile and "id" not in fields:  # One with an id is about a subagent.
            self.profile.reported(fields)
            self.refresh()

    def _typed(self) -> None:
        self.typed_at = time.time()
        self.on_typed()
        if self.profile and self.profile.reads_screen:
            self.profile.typed()
            self._look_in(_LOOK_AFTER)
