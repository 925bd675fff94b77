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
        """An open request does not survive a restart, so whoever made one must hear that."""
        for source, agent, what in await self._store.unreported_team_changes():
            text = f"The room stopped during your request to {what}. Ask again if it is not done."
            await self._conclude(agent, text, source)

    async def close(self) -> None:
        await self._tasks.close()

    # For a sender that does not wait

    async def begin(self, who: str, command: Spawn | Release, source: str) -> None:
        """Returns once the wish is stored. The outcome follows as a message."""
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
            await self._store.retry_until_stored(lambda: self._conclude(who, text, source))

    async def _conclude(self, who: str, text: str, source: str) -> None:
        if self._relay.directory.find(who):
            await self._relay.tell(who, text, source=f"outcome:{source}")
        await self._store.end_team_change(source)

    # For a sender that waits. If it stops waiting, the work goes on: it may be what ended it.

    async def spawn(self, who: str, wish: Spawn) -> Agent:
        return await self._to_the_end(self._spawn(who, wish))

    async def release(self, who: str, name: str) -> str:
        return await self._to_the_end(self._release(who, name))

    async def _to_the_end(self, work: Awaitable[T]) -> T:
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

    async def _spawn(self, who: str, wish: Spawn) -> Agent:
        self._check(wish)
        self._check_stays_confined(who, wish)
        with self._expecting(wish.name):
            input: Json = {k: v for k, v in vars(wish).items() if v is not None}
            decision = await self._ask(who, "Spawn", input)
            asked = wish
            if decision.input is not None:
                try:
                    wish = msgspec.convert(decision.input, Spawn)
                except ValueError as error:
                    raise RoomError(f"The edited request is wrong: {error}.") from None
            self._check(wish, reserved=wish.name == asked.name)
            self._check_stays_confined(who, wish)
            seen = decision.by == OPERATOR
            agent = await self._lifecycle.spawn(
                wish.name, _settings(wish), who, reviewed=seen, limited=True
            )
            if agent.state == "exited":
                await self._lifecycle.release(agent.name, by=who)
                raise RoomError(f"Its program, {wish.cli}, did not start: {agent.detail}.")
        return agent

    def _check(self, wish: Spawn, *, reserved: bool = False) -> None:
        if not wish.cli.strip():
            raise RoomError("No CLI is named. Give one, such as claude.")
        if not reserved and wish.name.casefold() in self._reports.requested:
            raise RoomError(f"{wish.name} has been asked for already. Wait for that outcome.")
        self._admission.check(wish.name, _settings(wish), limited=True)

    def _check_stays_confined(self, who: str, wish: Spawn) -> None:
        """Refuse a confined agent a newcomer that its sandbox would not hold."""
        parent = self._roster.find(who)
        if parent is None or parent.confinement.limits is None:
            return
        if cli_sandbox(wish.cli.lower()) is None:
            raise RoomError(
                f"{parent.name} is in a sandbox, and {wish.cli} cannot be confined. "
                f"Use {parent.cli}, or ask the operator to add that agent."
            )
        # Any other folder would become writable, and could hold CLI settings that the parent wrote.
        folder = _settings(wish).folder(self._paths.root).resolve()
        if folder not in (self._paths.root, Path(parent.cwd).resolve()):
            raise RoomError(
                f"{parent.name} is in a sandbox, so a new agent works in its folder or in the "
                "project's. Leave CWD out."
            )

    @contextlib.contextmanager
    def _expecting(self, name: str) -> Iterator[None]:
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


def _settings(wish: Spawn) -> AgentSettings:
    return AgentSettings(
        cli=wish.cli,
        task=wish.task or None,
        model=wish.model,
        cwd=wish.cwd,
        role=wish.role,
        worktree=bool(wish.worktree or wish.base),
        base=wish.base,
    )
