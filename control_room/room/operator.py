"""Everything a person can see and do in a room. A key and a command call the same method."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from control_room.agents.agent import Agent
from control_room.agents.profiles import installed_clis
from control_room.config.settings import AgentSettings, Settings
from control_room.events import Event
from control_room.model import (
    OPERATOR,
    Conversation,
    Decision,
    Json,
    Leftover,
    Message,
    Request,
    Turn,
)

if TYPE_CHECKING:
    from control_room.room.room import Room


class Operator:
    """The room as seen from one surface. A refused action raises RoomError, saying why."""

    def __init__(self, room: Room, surface: str) -> None:
        self._room = room
        self._surface = surface

    # The room

    @property
    def name(self) -> str:
        return self._room.name

    @property
    def settings(self) -> Settings:
        return self._room.settings

    @property
    def detach_hint(self) -> str:
        """What to tell someone who leaves: how to come back, and how to stop the room."""
        return self._room.detach_hint

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Follow the room's events. The listener must not block. Call the result to stop."""
        return self._room.events.subscribe(listener)

    def warnings(self) -> list[str]:
        """Problems that still hold, for someone who was not there when they came up."""
        return self._room.warnings()

    @property
    def view(self) -> Json:
        """What the UI last asked to have remembered, across attaches and restarts."""
        return self._room.view

    def remember_view(self, view: Json) -> None:
        self._room.remember_view(view)

    def stop(self) -> None:
        """End the room and every process in it."""
        self._room.stop()

    # Agents

    def agents(self) -> list[Agent]:
        """The team, in the order of its panes."""
        return list(self._room.team)

    def clis(self) -> list[str]:
        """The agent CLIs that are installed."""
        return installed_clis()

    async def spawn(self, name: str, cli: str, task: str | None = None) -> None:
        """Add an agent. `cli` is a profile's name or any program."""
        await self._room.crew.spawn(name, AgentSettings(cli=cli, task=task), by=OPERATOR)

    async def release(self, name: str) -> None:
        """Close an agent's pane, and end all that it started."""
        await self._room.crew.release(name)

    async def restart(self, name: str, *, fresh: bool = False) -> None:
        """Start an agent again, in the same conversation unless `fresh`."""
        await self._room.crew.restart(name, fresh=fresh)

    async def turns(self, agent: str, limit: int = 100) -> list[Turn]:
        """An agent's latest turns, oldest first."""
        return await self._room.store.turns(agent, limit)

    # Messages

    def channels(self) -> list[str]:
        """The channels' names, without `#`, `general` first."""
        return list(self._room.relay.directory.channels)

    async def send(self, to: str, text: str, thread: str | None = None) -> list[Message]:
        """Store a message for a name, `*` or `#channel`, and return its records."""
        return await self._room.relay.send(OPERATOR, to, text, thread=thread)

    async def messages(
        self,
        limit: int = 200,
        *,
        channel: str | None = None,
        direct: bool = False,
        thread: str | None = None,
    ) -> list[Message]:
        """The latest messages, oldest first: of a channel, of none (`direct`), or of a thread."""
        room = self._room
        stored = await room.store.messages(limit, channel=channel, direct=direct, thread=thread)
        return [room.relay.ledger.get(message.id) or message for message in stored]

    def waiting(self) -> list[Message]:
        """The messages that have not reached their recipients yet."""
        return self._room.relay.waiting()

    async def unread(self, since: dict[str, float]) -> dict[str, int]:
        """Count the posts by others after the given time, per channel; "" is direct messages."""
        return await self._room.store.unread(since)

    async def conversations(self, limit: int = 100) -> list[Conversation]:
        """The threads, most recently active first."""
        return await self._room.store.conversations(limit)

    def leftovers(self) -> list[Leftover]:
        """Old messages and cut-off turns from before the room last stopped."""
        return self._room.recovery.leftovers()

    async def continue_leftovers(self) -> None:
        """Send the old messages, and ask each agent that was cut off to go on."""
        await self._room.recovery.carry_on()

    async def discard_leftovers(self) -> None:
        await self._room.recovery.discard()

    # Requests

    def pending(self) -> list[Request]:
        """The open requests, oldest first."""
        return self._room.broker.pending()

    async def approve(self, request: str, edited: Json | None = None) -> None:
        """Allow a request, with its whole input replaced if `edited` is given."""
        decision = Decision(behavior="allow", by=OPERATOR, surface=self._surface, input=edited)
        await self._room.broker.decide(request, decision)

    async def deny(self, request: str, reason: str | None = None) -> None:
        decision = Decision(behavior="deny", by=OPERATOR, surface=self._surface, message=reason)
        await self._room.broker.decide(request, decision)
