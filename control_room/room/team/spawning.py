"""Agents that add and close other agents, and what a spawner hears of its children."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING, TypeVar

import msgspec

from control_room.agents.agent import Agent
from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.config.settings import AgentSettings
from control_room.model import OPERATOR, Decision, Json, Turn
from control_room.model.events import Event, MessageChanged
from control_room.relay.commands import Release, Spawn

if TYPE_CHECKING:
    from control_room.compose import Room

T = TypeVar("T")


class Spawning:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._tasks = Tasks()
        self._expected: set[str] = set()
        self._owing: dict[str, bool] = {}
        """Children that have not written to their spawners, and whether each began its task."""
        self._task_ids: dict[str, str] = {}
        room.events.subscribe(self._follow)

    async def open(self) -> None:
        """An open request does not survive a restart, so whoever made one must hear that."""
        for source, agent, what in await self._room.store.errands():
            text = f"The room stopped during your request to {what}. Ask again if it is not done."
            await self._conclude(agent, text, source)

    async def close(self) -> None:
        await self._tasks.close()

    # For a sender that does not wait

    async def begin(self, who: str, command: Spawn | Release, source: str) -> None:
        """Returns once the wish is stored. The outcome follows as a message."""
        what = f"{type(command).__name__.lower()} {excerpt(command.name)}"
        if await self._room.store.begin_errand(source, who, what):
            self._tasks.start(self._errand(who, command, source, what))
            await asyncio.sleep(0)  # The name is now reserved, for the sender's next file.

    async def _errand(self, who: str, command: Spawn | Release, source: str, what: str) -> None:
        try:
            if isinstance(command, Spawn):
                text = describe_start(await self._spawn(who, command))
            else:
                text = f"Released {await self._release(who, command.name)}."
        except RoomError as error:
            text = f"Could not {what}. {error}"
        if not self._room.stopping:
            await self._room.store.insist(lambda: self._conclude(who, text, source))

    async def _conclude(self, who: str, text: str, source: str) -> None:
        if self._room.relay.directory.find(who):
            await self._room.relay.tell(who, text, source=f"outcome:{source}")
        await self._room.store.end_errand(source)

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
        crew = self._room.crew
        self._check(wish)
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
            seen = decision.by == OPERATOR
            agent = await crew.spawn(wish.name, _settings(wish), who, reviewed=seen, limited=True)
            if agent.state == "exited":
                await crew.release(agent.name, by=who)
                raise RoomError(f"Its program, {wish.cli}, did not start: {agent.detail}.")
        return agent

    def _check(self, wish: Spawn, *, reserved: bool = False) -> None:
        if not wish.cli.strip():
            raise RoomError("No CLI is named. Give one, such as claude.")
        if not reserved and wish.name.casefold() in self._expected:
            raise RoomError(f"{wish.name} has been asked for already. Wait for that outcome.")
        self._room.crew.check_newcomer(wish.name, _settings(wish), limited=True)

    @contextlib.contextmanager
    def _expecting(self, name: str) -> Iterator[None]:
        """Keep mail for the newcomer while the request is open."""
        room = self._room
        room.guests.forget(name)
        room.relay.add_feed(name, "is waiting to be spawned")
        self._expected.add(name.casefold())
        try:
            yield
        finally:
            self._expected.remove(name.casefold())
            if room.relay.directory.find(name) and not room.team.find(name):
                room.relay.remove(name, "was not spawned")

    async def _release(self, who: str, name: str) -> str:
        room = self._room
        agent = room.team[name]
        if who not in (agent.name, agent.spawner):
            decision = await self._ask(who, "Release", {"name": agent.name})
            agent = room.team[str((decision.input or {}).get("name", agent.name))]
        await room.crew.release(agent.name, by=who)
        return agent.name

    async def _ask(self, who: str, tool: str, input: Json) -> Decision:
        asker = self._room.team.find(who)
        cwd = asker.cwd if asker else str(self._room.paths.root)
        decision = await self._room.gate.ask(who, tool, input, cwd)
        if decision.behavior == "deny":
            raise RoomError(decision.explanation())
        if decision.behavior != "allow":
            raise RoomError(f"The request was withdrawn: {decision.message}.")
        return decision

    # What a spawner hears

    def expect_report(self, child: Agent, task: str) -> None:
        self._owing[child.name], self._task_ids[child.name] = False, task

    def turn_ended(self, child: Agent, turn: Turn) -> None:
        """Call this once the child's outbox is empty."""
        if child.name not in self._owing:
            return
        self._owing[child.name] |= self._task_ids[child.name] in turn.messages
        relay = self._room.relay
        if not self._owing[child.name] or relay.awaits.awaiting(child.name):
            return
        if turn.status in ("ok", "error"):
            del self._owing[child.name]
            what = "finished its task without reporting" if turn.status == "ok" else "failed"
            text = f"{child.name} {what}."
            # Its words must not get round a review inside a note of ours.
            if turn.output and not relay.holds.review(child.name, child.spawner or ""):
                text += (
                    f' Its last words, which are not the room\'s: "{excerpt(turn.output, 4000)}"'
                )
            self._tell_spawner(child, text)

    def exited(self, child: Agent) -> None:
        if child.name.casefold() not in self._expected:  # Else the outcome says it.
            self._tell_spawner(child, f"{child.name} has exited ({child.detail}).")

    def released(self, child: Agent, by: str) -> None:
        self._owing.pop(child.name, None)
        self._task_ids.pop(child.name, None)
        if by != child.spawner:
            how = "released itself" if by == child.name else f"was released by {by}"
            self._tell_spawner(child, f"{child.name} {how}.")

    def _tell_spawner(self, child: Agent, text: str) -> None:
        room = self._room
        if child.spawner and room.relay.directory.find(child.spawner) and not room.stopping:
            room.relay.note(child.spawner, text)

    def _follow(self, event: Event) -> None:
        if self._owing and isinstance(event, MessageChanged) and event.new:
            child = self._room.team.find(event.message.sender)
            if child and child.spawner == event.message.to and not event.message.unverified:
                self._owing.pop(child.name, None)


def describe_start(agent: Agent) -> str:
    task = " It has its task, and will write to you." if agent.settings.task else ""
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
