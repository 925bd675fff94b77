"""Lets agents add and close other agents, once a rule or the operator agrees."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.agents.sandbox.support import cli_sandbox
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.base.paths import RoomPaths
from control_room.base.text import excerpt
from control_room.config.settings import AgentSettings
from control_room.model import OPERATOR, Decision, Json
from control_room.permissions.gate import Gate
from control_room.relay.commands import Release, Spawn
from control_room.relay.relay import Relay
from control_room.room.clients.registry import ClientRegistry
from control_room.room.team.admission import Admission
from control_room.room.team.lifecycle import AgentLifecycle
from control_room.room.team.reports import SpawnerReports
from control_room.store.store import Store
from control_room.vendors import BUILT_IN

T = TypeVar("T")


class Spawning:
    def __init__(
        self,
        lifecycle: AgentLifecycle,
        admission: Admission,
        reports: SpawnerReports,
        roster: Roster,
        clients: ClientRegistry,
        relay: Relay,
        gate: Gate,
        store: Store,
        lifetime: Lifetime,
        paths: RoomPaths,
    ) -> None:
        self._lifecycle = lifecycle
        self._admission = admission
        self._reports = reports
        self._roster = roster
        self._clients = clients
        self._relay = relay
        self._gate = gate
        self._store = store
        self._lifetime = lifetime
        self._paths = paths
        self._tasks = Tasks()

    async def open(self) -> None:
        """Tell each agent whose spawn or release was still open when the last room stopped."""
        for source, agent, what in await self._store.unreported_team_changes():
            text = f"The room stopped during your request to {what}. Ask again if it is not done."
            await self._report_outcome(agent, text, source)

    async def close(self) -> None:
        await self._tasks.close()

    # For a sender that does not wait

    async def begin(self, who: str, command: Spawn | Release, source: str) -> None:
        """Store a spawn or release and start on it. The outcome follows as a message."""
        what = f"{type(command).__name__.lower()} {excerpt(command.name)}"
        if await self._store.begin_team_change(source, who, what):
            self._tasks.start(self._change_team(who, command, source, what))
            await asyncio.sleep(0)  # The name is now reserved, for the sender's next file.

    async def _change_team(
        self, who: str, command: Spawn | Release, source: str, what: str
    ) -> None:
        try:
            if isinstance(command, Spawn):
                text = describe_start(await self._spawn(who, command))
            else:
                text = f"Released {await self._release(who, command.name)}."
        except RoomError as error:
            text = f"Could not {what}. {error}"
        if not self._lifetime.stopping:
            await self._store.retry_until_stored(lambda: self._report_outcome(who, text, source))

    async def _report_outcome(self, who: str, text: str, source: str) -> None:
        if self._relay.directory.find(who):
            await self._relay.tell(who, text, source=f"outcome:{source}")
        await self._store.end_team_change(source)

    # For a sender that waits. If it stops waiting, the work goes on: it may be what ended it.

    async def spawn(self, who: str, command: Spawn) -> Agent:
        """Ask for a new agent on behalf of `who`, and return it once it has started."""
        return await self._run_shielded(self._spawn(who, command))

    async def release(self, who: str, name: str) -> str:
        """Close an agent on behalf of `who`, asking first unless it is `who` or its child."""
        return await self._run_shielded(self._release(who, name))

    async def _run_shielded(self, work: Awaitable[T]) -> T:
        async def attempt() -> T | RoomError:
            try:
                return await work
            except RoomError as error:
                return error

        outcome = await asyncio.shield(self._tasks.start(attempt()))
        if isinstance(outcome, RoomError):
            raise outcome
        return outcome

    # The work

    async def _spawn(self, who: str, command: Spawn) -> Agent:
        self._check(command)
        self._check_stays_confined(who, command)
        with self._keeping_mail_for(command.name):
            fields = msgspec.structs.asdict(command)
            input: Json = {k: v for k, v in fields.items() if v is not None}
            decision = await self._ask(who, "Spawn", input)
            asked = command
            if decision.input is not None:
                try:
                    command = msgspec.convert(decision.input, Spawn)
                except ValueError as error:
                    raise RoomError(f"The edited request is wrong: {error}.") from None
            self._check(command, reserved=command.name == asked.name)
            self._check_stays_confined(who, command)
            seen = decision.by == OPERATOR
            agent = await self._lifecycle.spawn(
                command.name, _settings(command), who, reviewed=seen, limited=True
            )
            if agent.state == "exited":
                await self._lifecycle.release(agent.name, by=who)
                raise RoomError(f"Its program, {command.cli}, did not start: {agent.detail}.")
        return agent

    def _check(self, command: Spawn, *, reserved: bool = False) -> None:
        if not command.cli.strip():
            raise RoomError(f"No CLI is named. Give one: {', '.join(BUILT_IN)} or a program.")
        if not reserved and command.name.casefold() in self._reports.requested:
            raise RoomError(f"{command.name} has been asked for already. Wait for that outcome.")
        self._admission.check(command.name, _settings(command), limited=True)

    def _check_stays_confined(self, who: str, command: Spawn) -> None:
        """Refuse a confined agent a newcomer that its sandbox would not hold."""
        parent = self._roster.find(who)
        if parent is None or parent.confinement.limits is None:
            return
        if cli_sandbox(command.cli.lower()) is None:
            raise RoomError(
                f"{parent.name} is in a sandbox, and {command.cli} cannot be confined. "
                f"Use {parent.cli}, or ask the operator to add that agent."
            )
        # Any other folder would become writable, and could hold CLI settings that the parent wrote.
        folder = _settings(command).folder(self._paths.root).resolve()
        if folder not in (self._paths.root, Path(parent.cwd).resolve()):
            raise RoomError(
                f"{parent.name} is in a sandbox, so a new agent works in its folder or in the "
                "project's. Leave CWD out."
            )

    @contextlib.contextmanager
    def _keeping_mail_for(self, name: str) -> Iterator[None]:
        """Keep mail for the newcomer while the request is open."""
        self._clients.forget(name)
        self._relay.add_feed(name, "is waiting to be spawned")
        self._reports.requested.add(name.casefold())
        try:
            yield
        finally:
            self._reports.requested.remove(name.casefold())
            if self._relay.directory.find(name) and not self._roster.find(name):
                self._relay.remove(name, "was not spawned")

    async def _release(self, who: str, name: str) -> str:
        agent = self._roster[name]
        if who not in (agent.name, agent.spawner):
            decision = await self._ask(who, "Release", {"name": agent.name})
            agent = self._roster[str((decision.input or {}).get("name", agent.name))]
        await self._lifecycle.release(agent.name, by=who)
        return agent.name

    async def _ask(self, who: str, tool: str, input: Json) -> Decision:
        asker = self._roster.find(who)
        cwd = asker.cwd if asker else str(self._paths.root)
        decision = await self._gate.ask(who, tool, input, cwd)
        if decision.behavior == "deny":
            raise RoomError(decision.explanation())
        if decision.behavior != "allow":
            raise RoomError(f"The request was withdrawn: {decision.message}.")
        return decision


def describe_start(agent: Agent) -> str:
    task = " Its task is queued, and you will hear how it ends." if agent.settings.task else ""
    return f"Spawned {agent.name} ({agent.cli}).{task}"


def _settings(command: Spawn) -> AgentSettings:
    return AgentSettings(
        cli=command.cli,
        task=command.task or None,
        model=command.model,
        cwd=command.cwd,
        role=command.role,
        worktree=bool(command.worktree or command.base),
        base=command.base,
    )
